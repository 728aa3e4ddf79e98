//! The bounds on a definition. Each is far above real use, and is refused by name.

/// The size of a definition, in bytes.
pub const DEFINITION_BYTES: usize = 1 << 20;
/// How many switches may stand inside one another.
pub const NESTED_SWITCHES: usize = 32;
/// How many lists and objects may stand inside one another. It leaves room for the deepest switch.
pub const NESTED_VALUES: usize = 128;
/// How many quotes and substitutions may stand inside one another in a command that holds a reference.
pub const NESTED_QUOTES: usize = 32;
/// The elements of one map.
pub const MAP_ELEMENTS: usize = 1_000_000;
/// The length of a workflow's id and of a step's or phase's name, in bytes. They become folder names.
pub const NAME_BYTES: usize = 100;
/// How many errors, and how many warnings, one compilation reports.
pub const PROBLEMS: usize = 200;
/// The longest `timeout` of a step.
pub const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(366 * 24 * 60 * 60);
