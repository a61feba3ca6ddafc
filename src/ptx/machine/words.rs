//! Puts what went wrong into words.

use super::findings::cells::Class;
use super::findings::order::BACKGROUND_LANE;
use super::findings::races::Clash;
use super::findings::taint::Origin;
use super::memory::{SHARED, overrun};
use super::presets::coordinates;
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::trap::{Trap, TrapKind};

impl Machine<'_> {
    /// A trap at the current instruction. The complaint reads on from the instruction's text.
    #[cold]
    pub(super) fn trap(&self, kind: TrapKind, lane: usize, complaint: &str) -> Trap {
        let instruction = &self.plan.instructions[self.current];
        let message = format!("{} {complaint}", self.quote(self.current));
        Trap::new(kind, instruction.line, self.batch.first_thread + lane as u64, message)
    }

    /// A trap whose complaint reads on from the instruction and the thread.
    #[cold]
    pub(super) fn finding(&self, kind: TrapKind, instruction: usize, thread: u64, complaint: &str) -> Trap {
        let message = format!("{} in {} {complaint}", self.quote(instruction), self.name(thread));
        Trap::new(kind, self.plan.instructions[instruction].line, thread, message)
    }

    fn quote(&self, instruction: usize) -> String {
        let instruction = &self.plan.instructions[instruction];
        let source = instruction.source.as_ref().map(|source| {
            format!(" ({}:{})", source.file.rsplit('/').next().unwrap_or_default(), source.line)
        });
        format!("`{:.200}`{}", instruction.text, source.unwrap_or_default())
    }

    fn cite(&self, instruction: usize) -> String {
        format!("line {}, {}", self.plan.instructions[instruction].line, self.quote(instruction))
    }

    fn name(&self, thread: u64) -> String {
        let place = |index: u64, sizes: [u32; 3]| match (coordinates(index, sizes), sizes) {
            ([x, ..], [_, 1, 1]) => x.to_string(),
            ([x, y, _], [.., 1]) => format!("({x}, {y})"),
            ([x, y, z], _) => format!("({x}, {y}, {z})"),
        };
        let threads = self.batch.registers.shape.block as u64;
        format!(
            "thread {} of block {}",
            place(thread % threads, self.launch.block),
            place(thread / threads, self.launch.grid)
        )
    }

    fn place_in(&self, spot: &Spot, offset: usize) -> String {
        self.memory.describe(self.memory.areas[spot.area].address(offset), &self.plan.layout)
    }

    #[cold]
    pub(super) fn race(&self, spot: &Spot, class: Class, clash: Clash) -> Trap {
        let is_read = |class| matches!(class, Class::Read | Class::Poll);
        let (earlier, does) = (clash.earlier, if is_read(class) { "reads" } else { "writes" });
        let cited = self.cite(earlier.instruction());
        let conflict = if earlier.is_under_way() || earlier.lane() >= BACKGROUND_LANE {
            let doing = if is_read(clash.class) { "reading" } else { "writing" };
            format!(
                "The asynchronous instruction at {cited}, may still be {doing} there: this thread has not waited for it"
            )
        } else {
            let batch =
                if spot.area == SHARED { self.batch.first_thread } else { self.order.batch_of(earlier) };
            let other = self.name(batch + earlier.lane() as u64);
            let did = match clash.class {
                Class::Write if class == Class::Write => "writes another value",
                class if is_read(class) => "reads",
                _ => "writes",
            };
            format!("Nothing orders that with {cited}, where {other} {did} there")
        };
        let complaint = format!("{does} {}. {conflict}", self.place_in(spot, clash.bytes.0));
        let thread = self.batch.first_thread + spot.actor(clash.lane) as u64;
        let [first, second] = [clash.class, class].map(|class| if is_read(class) { "load" } else { "store" });
        let access = Some(format!("{first} and {second} in {}", self.memory.areas[spot.area].name));
        Trap { access, ..self.finding(TrapKind::Race, self.current, thread, &complaint) }
    }

    #[cold]
    pub(super) fn clobber(&self, spot: &Spot, lane: usize) -> Trap {
        let complaint = format!("changes an input, at {}", self.place_in(spot, spot.offsets[lane] as usize));
        let thread = self.batch.first_thread + spot.actor(lane) as u64;
        let access = Some(format!("store to {}", self.memory.areas[spot.area].name));
        Trap { access, ..self.finding(TrapKind::Clobber, self.current, thread, &complaint) }
    }

    /// A trap for an access that cannot be made.
    #[cold]
    pub(super) fn violation(
        &self,
        kind: TrapKind,
        lane: usize,
        fault: &str,
        address: u64,
        size: usize,
        writes: bool,
    ) -> Trap {
        let place = self.memory.describe(address, &self.plan.layout);
        let trap = self.trap(kind, lane, &format!("{fault}: {size} bytes at {place}"));
        let nearest = self.memory.nearest(address, &self.plan.layout);
        let name = nearest.map_or("nowhere", |nearest| nearest.0);
        let access = Some(format!("{} {name}", if writes { "store to" } else { "load from" }));
        Trap { access, overrun: overrun(nearest, size), ..trap }
    }

    /// A sentence on where a value that was never written came from.
    pub(super) fn source_of(&self, origin: Origin) -> String {
        match origin {
            Origin::Register(instruction) => {
                format!("It comes from a register that is read at {}", self.cite(instruction))
            }
            Origin::Start => "It comes from a register".into(),
            Origin::Memory(instruction, address) => {
                let place = self.memory.describe(address, &self.plan.layout);
                format!("It is loaded at {}, from {place}", self.cite(instruction))
            }
            Origin::Absent(instruction) => {
                format!("It comes from a thread that takes no part in {}", self.cite(instruction))
            }
        }
    }
}
