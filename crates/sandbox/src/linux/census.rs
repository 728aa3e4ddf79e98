//! Finds the processes of a command, which are the descendants of its keeper, in the host's `/proc`.

use std::collections::HashMap;
use std::fs;

/// The numbers in one of `/proc`'s files of `Name: value` lines.
pub struct Fields(String);

impl Fields {
    /// `None` once the process is gone.
    pub fn read(process: i32, file: &str) -> Option<Self> {
        let bytes = fs::read(format!("/proc/{process}/{file}")).ok()?;
        Some(Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn status(process: i32) -> Option<Self> {
        Self::read(process, "status")
    }

    pub fn decimal<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.first_word(name)?.parse().ok()
    }

    pub fn octal(&self, name: &str) -> Option<u32> {
        u32::from_str_radix(self.first_word(name)?, 8).ok()
    }

    fn bytes(&self, names: [&str; 2]) -> u64 {
        names.iter().filter_map(|name| self.decimal::<u64>(name)).sum::<u64>() * 1024
    }

    fn first_word(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.split_whitespace().next()
    }
}

/// Every process that this one's `/proc` shows.
pub fn all_processes() -> impl Iterator<Item = i32> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// What a command's processes use together.
#[derive(Default)]
pub struct Usage {
    pub threads: u64,
    /// An upper bound: pages shared after a fork count once for each process.
    pub memory: u64,
}

pub struct Census {
    keeper: i32,
    /// Whether each process at the last count was a member. That never changes, as the keeper adopts orphans.
    known: HashMap<i32, bool>,
}

impl Census {
    pub fn new(keeper: i32) -> Self {
        Self { keeper, known: HashMap::new() }
    }

    /// Whether a process or thread belongs to the command now.
    pub fn contains(&self, process: i32) -> bool {
        // The second try is for an ancestor that ended during the first.
        (0..2).find_map(|_| self.descends(process, &HashMap::new())).unwrap_or(false)
    }

    pub fn contains_group(&mut self, group: i32) -> bool {
        self.members().filter_map(Fields::status).any(|status| status.decimal("NSpgid") == Some(group))
    }

    pub fn usage(&mut self) -> Usage {
        self.members().filter_map(Fields::status).fold(Usage::default(), |usage, status| Usage {
            threads: usage.threads + status.decimal("Threads").unwrap_or(1),
            memory: usage.memory + status.bytes(["RssAnon", "RssShmem"]),
        })
    }

    /// Memory with each shared page counted once, which takes the kernel far longer to work out.
    pub fn exact_memory(&mut self) -> u64 {
        let rollups = self.members().filter_map(|process| Fields::read(process, "smaps_rollup"));
        rollups.map(|rollup| rollup.bytes(["Pss_Anon", "Pss_Shmem"])).sum()
    }

    fn members(&mut self) -> impl Iterator<Item = i32> {
        let mut present = HashMap::with_capacity(self.known.len());
        for process in all_processes() {
            if let Some(is_member) = self.known.get(&process).copied().or_else(|| self.descends(process, &present)) {
                present.insert(process, is_member);
            }
        }
        self.known = present;
        self.known.iter().filter(|(_, is_member)| **is_member).map(|(process, _)| *process)
    }

    fn descends(&self, mut process: i32, known: &HashMap<i32, bool>) -> Option<bool> {
        loop {
            process = Fields::status(process)?.decimal("PPid")?;
            if process == self.keeper || process == 0 {
                return Some(process != 0);
            }
            if let Some(is_member) = known.get(&process) {
                return Some(*is_member);
            }
        }
    }
}
