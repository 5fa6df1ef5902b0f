//! The `vkmend` command.

fn main() {}
