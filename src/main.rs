fn main() -> std::process::ExitCode {
    rolloutd::main()
}
