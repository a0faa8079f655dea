fn main() -> std::process::ExitCode {
    tidelog::cli::main(std::env::args_os().collect())
}
