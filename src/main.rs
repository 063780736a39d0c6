//! The `counterfoil` command.

/// Reading and grading make many small allocations, and take a quarter less time with this.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    counterfoil::cli::main().into()
}
