//! An exhaustive check of the production decisions, in a small world that misbehaves.
//!
//! docs/guarantees.md states the promises, the bounds, and what the world leaves out.

mod audit;
mod bugs;
mod checker;
mod convergence;
mod driver;
mod moves;
mod nodes;
mod objects;
mod pass;
mod pods;
mod process;
mod scenario;
mod searches;
mod server;
mod user;
mod witnesses;
mod world;

#[test]
fn explore() {
    let var = |name| std::env::var(name).unwrap_or_default();
    for mut s in searches::all() {
        let label = format!("{}/{:?}", s.name, s.executor);
        if !var("M").split(';').any(|m| label.starts_with(m)) { continue }
        s.budget = var("B").parse().unwrap();
        let t = std::time::Instant::now();
        match checker::search(&s) {
            Ok(n) => println!("OK {label} {n} {:.1?}", t.elapsed()),
            Err(v) => println!("BAD {label}\n{}", v.trace),
        }
    }
}
