//! Reads `"bij,bjk->bik"` against the operands' shapes.

use itertools::Itertools;

/// A letter's position in the [`Alphabet`]. The axes under `...` follow, the last axis first.
pub type Label = usize;
/// A set of labels, one bit each.
pub type Labels = u128;

const LABEL_COUNT: usize = Labels::BITS as usize;
/// As in NumPy.
const MOST_OPERANDS: usize = 64;

pub struct Subscripts {
    /// `None` for an axis of size 1 that broadcasts.
    pub operands: Vec<Vec<Option<Label>>>,
    pub result: Vec<Label>,
    /// By label.
    pub sizes: Vec<usize>,
}

pub fn set<'a>(labels: impl IntoIterator<Item = &'a Label>) -> Labels {
    labels.into_iter().fold(0, |set, label| set | 1 << label)
}

pub fn has(set: Labels, label: Label) -> bool {
    set >> label & 1 == 1
}

impl Subscripts {
    pub fn parse(text: &str, shapes: &[&[usize]]) -> Result<Self, String> {
        let text = &*text.replace(char::is_whitespace, "");
        let alphabet = Alphabet::new(text)?;
        let (inputs, result) =
            text.split_once("->").map_or((text, None), |(left, right)| (left, Some(right)));
        let inputs = inputs.split(',').collect_vec();
        if inputs.len() != shapes.len() {
            return Err(format!("the subscripts name {} operands, but got {}", inputs.len(), shapes.len()));
        }
        if inputs.len() > MOST_OPERANDS {
            return Err(format!("{} operands are more than the limit of {MOST_OPERANDS}", inputs.len()));
        }
        let operand = |(position, (text, shape)): (usize, (&&str, &&[usize]))| {
            let labels =
                alphabet.labels(text, shape.len().saturating_sub(text.replace("...", "").chars().count()))?;
            let fits = labels.len() == shape.len();
            fits.then_some(labels)
                .ok_or(format!("'{text}' does not fit operand {position}, of shape {shape:?}"))
        };
        let operands: Vec<_> = inputs.iter().zip(shapes).enumerate().map(operand).try_collect()?;
        let (result, sizes) = (alphabet.result(result, &operands)?, sizes(&alphabet, &operands, shapes)?);
        let axis = |(&label, &size): (&Label, &usize)| (sizes[label] == size).then_some(label);
        let operands =
            operands.iter().zip(shapes).map(|(labels, shape)| labels.iter().zip(*shape).map(axis).collect());
        Ok(Self { operands: operands.collect(), result, sizes })
    }
}

/// The letters in use, in the order of an implicit result.
struct Alphabet(Vec<char>);

impl Alphabet {
    fn new(text: &str) -> Result<Self, String> {
        let is_letter = |c: &char| c.is_ascii_alphabetic() || !c.is_ascii();
        let letters = text.chars().filter(is_letter).sorted().dedup().collect_vec();
        if letters.len() > LABEL_COUNT {
            return Err(format!("{} labels are more than the limit of {LABEL_COUNT}", letters.len()));
        }
        Ok(Self(letters))
    }

    fn name(&self, label: Label) -> String {
        self.0.get(label).map_or("...".into(), char::to_string)
    }

    /// The labels of one operand, where `...` stands for `batch_rank` axes.
    fn labels(&self, text: &str, batch_rank: usize) -> Result<Vec<Label>, String> {
        let letters = |text: &str| -> Result<Vec<_>, String> {
            text.chars()
                .map(|c| self.0.binary_search(&c).map_err(|_| format!("'{c}' is not a letter")))
                .collect()
        };
        let Some((before, after)) = text.split_once("...") else { return letters(text) };
        if self.0.len() + batch_rank > LABEL_COUNT {
            return Err(format!("'...' stands for {batch_rank} axes, which is too many"));
        }
        let batch = (self.0.len()..self.0.len() + batch_rank).rev().collect();
        Ok([letters(before)?, batch, letters(after)?].concat())
    }

    /// Without `->`, the result has the batch axes and then each letter that occurs once.
    fn result(&self, text: Option<&str>, operands: &[Vec<Label>]) -> Result<Vec<Label>, String> {
        let occurrences = |label: Label| operands.iter().flatten().filter(|&&other| other == label).count();
        let batch_rank = (self.0.len()..LABEL_COUNT).take_while(|&label| occurrences(label) > 0).count();
        let Some(text) = text else {
            let singles = (0..self.0.len()).filter(|&label| occurrences(label) == 1);
            return Ok(self.labels("...", batch_rank)?.into_iter().chain(singles).collect());
        };
        let result = self.labels(text, batch_rank)?;
        if let Some(&label) = result.iter().find(|&&label| occurrences(label) == 0) {
            return Err(format!("the result's '{}' is in no operand", self.name(label)));
        }
        if let Some(&label) = result.iter().duplicates().next() {
            return Err(format!("the result has '{}' twice", self.name(label)));
        }
        Ok(result)
    }
}

fn sizes(alphabet: &Alphabet, operands: &[Vec<Label>], shapes: &[&[usize]]) -> Result<Vec<usize>, String> {
    // Each label's size, and the operand that has it.
    let mut sizes = [None; LABEL_COUNT];
    for (position, (labels, shape)) in operands.iter().zip(shapes).enumerate() {
        let axes = labels.iter().copied().zip(shape.iter().copied());
        for (label, size) in axes.clone() {
            // Only between operands does a size of 1 broadcast.
            let own = axes.clone().find(|&(other, _)| other == label).map(|(_, size)| (size, position));
            let earlier = sizes[label].filter(|&(earlier, _)| earlier != 1 && size != 1);
            if let Some((other, owner)) = own.into_iter().chain(earlier).find(|&(other, _)| other != size) {
                let label = alphabet.name(label);
                return Err(format!(
                    "'{label}' has size {other} in operand {owner}, but {size} in operand {position}"
                ));
            }
            if size != 1 {
                sizes[label] = Some((size, position));
            }
        }
    }
    Ok(sizes.iter().map(|size| size.map_or(1, |(size, _)| size)).collect())
}
