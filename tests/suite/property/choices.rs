//! The random choices that make a case. They are recorded, so a case can be replayed and simplified.

use rand::{Rng, SeedableRng, rngs::SmallRng};

/// Generators arrange that a smaller number is a simpler choice.
pub struct Choices {
    pub tape: Vec<usize>,
    position: usize,
    /// Without it, every choice past the end of the tape is 0.
    random: Option<SmallRng>,
}

impl Choices {
    pub fn seeded(seed: u64) -> Self {
        Self { tape: Vec::new(), position: 0, random: Some(SmallRng::seed_from_u64(seed)) }
    }

    pub fn replay(tape: &[usize]) -> Self {
        Self { tape: tape.to_vec(), position: 0, random: None }
    }

    /// The choices that were asked for.
    pub fn used(&self) -> &[usize] {
        &self.tape[..self.position]
    }

    fn next(&mut self, count: usize, fresh: impl FnOnce(&mut SmallRng) -> usize) -> usize {
        if self.position == self.tape.len() {
            self.tape.push(self.random.as_mut().map_or(0, fresh));
        }
        self.tape[self.position] = self.tape[self.position].min(count - 1);
        self.position += 1;
        self.tape[self.position - 1]
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.next(count, |random| random.random_range(0..count))
    }

    /// Both ends are included.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.below(high - low + 1)
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.next(2, |random| random.random_ratio(chance, 100).into()) == 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub fn weighted<T: Copy>(&mut self, options: &[(u32, T)]) -> T {
        let possible: Vec<_> = options.iter().filter(|(weight, _)| *weight > 0).collect();
        let fresh = |random: &mut SmallRng| {
            let mut left = random.random_range(0..possible.iter().map(|(weight, _)| weight).sum::<u32>());
            possible
                .iter()
                .take_while(|(weight, _)| left.checked_sub(*weight).map(|rest| left = rest).is_some())
                .count()
        };
        possible[self.next(possible.len(), fresh)].1
    }

    /// Shuffles with this chance.
    pub fn disorder<T>(&mut self, chance: u32, items: &mut [T]) {
        if self.percent(chance) {
            (1..items.len()).for_each(|last| items.swap(last, last - self.below(last + 1)));
        }
    }

    /// A loop's trip count: often 1, at or beside a multiple of a vector, or near `most`. A full one
    /// is at least about half of `most`.
    pub fn size(&mut self, most: usize, is_full: bool) -> usize {
        let fresh = |random: &mut SmallRng| {
            let anywhere = (most as f64).powf(random.random::<f64>().sqrt()).round() as usize;
            let anywhere = if is_full { (most + anywhere) / 2 } else { anywhere };
            match random.random_range(if is_full { 6 } else { 0 }..100) {
                0..6 => 1,
                6..30 if anywhere >= 8 => anywhere / 8 * 8,
                30..45 if anywhere >= 16 => anywhere / 16 * 16 + random.random_range(0..2) * 2 - 1,
                _ => anywhere,
            }
        };
        1 + self.next(most.max(1), |random| fresh(random).max(1) - 1)
    }
}
