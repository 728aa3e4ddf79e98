//! Cairn with one more workflow: `intake-rust run intake-rust` in a folder, or `intake-rust serve`.

mod intake;

fn main() {
    cairn::main([intake::program()])
}
