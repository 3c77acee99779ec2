//! The order in which to contract operands.

use super::subscripts::{Labels, has};
use itertools::Itertools;

/// The search for the best order takes 3^n steps, so more operands are first cut down greedily.
const MOST_SEARCHED: usize = 10;

/// The contractions, each as two ascending positions in the list of terms. A contraction takes its two
/// terms out of the list, and puts its result at the end.
pub fn pairs(mut terms: Vec<Labels>, result: Labels, sizes: &[usize]) -> Vec<(usize, usize)> {
    let volume = |labels: Labels| -> f64 {
        sizes.iter().enumerate().filter(|&(label, _)| has(labels, label)).map(|(_, &n)| n as f64).product()
    };
    let mut pairs = Vec::new();
    while terms.len() > MOST_SEARCHED {
        let merged = |(a, b): (usize, usize)| outward(&terms, |term| term == a || term == b, result);
        let growth =
            |pair: (usize, usize)| volume(merged(pair)) - volume(terms[pair.0]) - volume(terms[pair.1]);
        let candidates = (0..terms.len()).tuple_combinations().map(|pair| (growth(pair), pair));
        let (_, pair) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are several terms");
        let labels = merged(pair);
        pairs.push(pair);
        terms.remove(pair.1);
        terms.remove(pair.0);
        terms.push(labels);
    }
    let splits = best_splits(&terms, result, volume);
    let mut groups = (0..terms.len()).map(|term| 1 << term).collect();
    follow(splits.len() - 1, &splits, &mut groups, &mut pairs);
    pairs
}

/// The labels that a group of terms keeps: those that other terms or the result have too.
fn outward(terms: &[Labels], in_group: impl Fn(usize) -> bool, result: Labels) -> Labels {
    let union =
        |inside: bool| (0..terms.len()).filter(|&t| in_group(t) == inside).fold(0, |set, t| set | terms[t]);
    union(true) & (union(false) | result)
}

/// For each group of terms, as a bit set, one part of its split with the fewest multiplications.
fn best_splits(terms: &[Labels], result: Labels, volume: impl Fn(Labels) -> f64) -> Vec<usize> {
    let groups = 0..1usize << terms.len();
    let labels =
        groups.clone().map(|group| outward(terms, |term| group >> term & 1 == 1, result)).collect_vec();
    let (mut costs, mut splits) = (vec![0.0; groups.len()], vec![0; groups.len()]);
    for group in groups.filter(|group| group.count_ones() > 1) {
        let parts = std::iter::successors(Some(group), |part| Some((part - 1) & group)).skip(1);
        let cost =
            |part: usize| costs[part] + costs[group ^ part] + volume(labels[part] | labels[group ^ part]);
        let halves = parts.take_while(|&part| part > group ^ part).map(|part| (cost(part), part));
        (costs[group], splits[group]) = halves.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a pair splits");
    }
    splits
}

/// Adds the contractions that make `group`. `list` has the group behind each term of the list.
fn follow(group: usize, splits: &[usize], list: &mut Vec<usize>, pairs: &mut Vec<(usize, usize)>) {
    if group.count_ones() == 1 {
        return;
    }
    let parts = [group ^ splits[group], splits[group]];
    parts.iter().for_each(|&part| follow(part, splits, list, pairs));
    pairs.extend(list.iter().positions(|term| parts.contains(term)).collect_tuple::<(_, _)>());
    list.retain(|term| !parts.contains(term));
    list.push(group);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Matrix `i` has the labels `i` and `i + 1`.
    fn chain(sizes: &[usize]) -> Vec<(usize, usize)> {
        let count = sizes.len() - 1;
        pairs((0..count).map(|i| 0b11 << i).collect(), 1 | 1 << count, sizes)
    }

    #[test]
    fn a_chain_starts_at_its_narrow_end() {
        assert_eq!(chain(&[100, 100, 100, 1]), [(1, 2), (0, 1)]);
        assert_eq!(chain(&[1, 100, 100, 100]), [(0, 1), (0, 1)]);
    }

    #[test]
    fn two_halves_are_contracted_apart_around_a_bottleneck() {
        assert_eq!(chain(&[50, 60, 2, 70, 80]), [(0, 1), (0, 1), (0, 1)]);
    }

    #[test]
    fn a_long_chain_is_contracted_to_one_term() {
        assert_eq!(chain(&[7; 41]).len(), 39);
    }
}
