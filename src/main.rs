fn main() -> std::process::ExitCode {
    ulpscope::cli::main()
}
