//! Files in memory that this process and its children both map.

use std::fs::File;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::MmapMut;

const SMALLEST_BYTES: usize = 1 << 18;

/// Files live as long as the process, so that a child may keep them mapped by name.
static IDLE: Mutex<Vec<Shared>> = Mutex::new(Vec::new());

pub struct Shared {
    /// The name by which a child opens it.
    pub path: String,
    pub bytes: MmapMut,
    _file: File,
}

fn idle() -> MutexGuard<'static, Vec<Shared>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn with_shared<T>(len: usize, work: impl FnOnce(&mut Shared) -> T) -> io::Result<T> {
    let mut shared = Shared::take(len)?;
    let result = work(&mut shared);
    shared.give_back();
    Ok(result)
}

impl Shared {
    /// A file of at least `len` bytes that nothing else is using.
    pub fn take(len: usize) -> io::Result<Self> {
        let size = len.next_power_of_two().max(SMALLEST_BYTES);
        let mut idle = idle();
        let found = idle.iter().rposition(|shared| shared.bytes.len() == size);
        found.map_or_else(|| Shared::new(size), |index| Ok(idle.remove(index)))
    }

    pub fn give_back(self) {
        idle().push(self);
    }

    /// A file that holds just `bytes`, and goes when this does.
    pub fn holding(bytes: &[u8]) -> io::Result<Self> {
        let mut shared = Shared::new(bytes.len())?;
        shared.bytes.copy_from_slice(bytes);
        Ok(shared)
    }

    fn new(size: usize) -> io::Result<Self> {
        let (file, path) = create(size)?;
        // SAFETY: the file cannot shrink, and a child writes to it only while we wait for its answer.
        let bytes = unsafe { MmapMut::map_mut(&file)? };
        Ok(Shared { path, bytes, _file: file })
    }
}

/// Unlike a file in /dev/shm, which containers keep small, this one has no limit and leaves nothing behind.
#[cfg(target_os = "linux")]
fn create(size: usize) -> io::Result<(File, String)> {
    use std::os::fd::FromRawFd;

    let checked = |status| if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) };
    let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
    // SAFETY: the name is a C string.
    let descriptor = checked(unsafe { libc::memfd_create(c"ulpscope".as_ptr(), flags) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(size as u64)?;
    // SAFETY: the descriptor is open.
    checked(unsafe { libc::fcntl(descriptor, libc::F_ADD_SEALS, libc::F_SEAL_SHRINK) })?;
    Ok((file, format!("/proc/{}/fd/{descriptor}", std::process::id())))
}

#[cfg(not(target_os = "linux"))]
fn create(_size: usize) -> io::Result<(File, String)> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Python operators and commands need Linux"))
}
