//! The `cairn` binary: the command line, with no workflow registered.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    cairn::main([])
}
