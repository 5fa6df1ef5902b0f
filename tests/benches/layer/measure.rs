//! Clocks, and comparing two pieces of work on a machine whose speed wanders.

/// CPU time leaves out the time that other programs had.
#[derive(Clone, Copy)]
pub enum Clock {
    Thread = libc::CLOCK_THREAD_CPUTIME_ID as isize,
    /// Also the driver's threads.
    Process = libc::CLOCK_PROCESS_CPUTIME_ID as isize,
}

impl Clock {
    fn now(self) -> f64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is a valid place for the result.
        unsafe { libc::clock_gettime(self as _, &mut time) };
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    }

    pub fn seconds(self, work: impl FnOnce()) -> f64 {
        let start = self.now();
        work();
        self.now() - start
    }
}

/// The median of each side's seconds over the quickest quarter of the rounds, and their ratio.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub seconds: [f64; 2],
    pub ratio: f64,
}

/// `measure` is given side 0 or 1, and returns its seconds. The sides take turns to go first.
pub fn compare(rounds: usize, mut measure: impl FnMut(usize) -> f64) -> Comparison {
    let mut round = |number: usize| {
        let mut seconds = [0.; 2];
        [number % 2, 1 - number % 2].into_iter().for_each(|side| seconds[side] = measure(side));
        seconds
    };
    // The first compiles shaders and grows pools.
    let mut rounds: Vec<_> = (0..=rounds).map(&mut round).skip(1).collect();
    // Whatever else runs on the same core slows both sides, and not by the same factor.
    rounds.sort_by(|a, b| (a[0] * a[1]).total_cmp(&(b[0] * b[1])));
    rounds.truncate(rounds.len().div_ceil(4));
    let median = |of: &dyn Fn(&[f64; 2]) -> f64| {
        let mut values: Vec<_> = rounds.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let seconds = [0, 1].map(|side| median(&|it| it[side]));
    Comparison { seconds, ratio: seconds[0] / seconds[1] }
}

impl Comparison {
    /// Prints a row of the table, for vkmend as side 0.
    pub fn report(self, work: &str, aim: Option<f64>) {
        let ([ours, baseline], ratio) = (self.seconds.map(duration), self.ratio);
        let aim = match aim {
            Some(aim) if ratio < aim + 0.005 => format!("{aim:.2}x"),
            Some(aim) => format!("{aim:.2}x, missed"),
            None => String::new(),
        };
        println!("| {work} | {ours} | {baseline} | {ratio:.2}x | {aim} |");
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}
