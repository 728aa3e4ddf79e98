//! Who stands at each position of a list, so that an element keeps its effects when the list shifts during a run.
//!
//! An element's seat is the hash of its item. The one exception is a revise, which rewords items: a new item then takes
//! the seat of one that has gone from the same place in the list. The journal remembers the list for that.

use std::sync::{Arc, OnceLock};

use cairn_workspace::{Fingerprint, WorkspacePath};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::pass::Shared;

/// How many bytes of an item are kept, to tell which new item it resembles.
const SAMPLE: usize = 200;
/// Where more pairs than this would have to be compared, items follow each other in order.
const MOST_COMPARISONS: usize = 10_000;

/// The items of a map that is keyed by position. It does no work until a step with an effect asks for a seat.
#[derive(Debug)]
pub struct Lineup {
    map: Arc<str>,
    items: Arc<Vec<Value>>,
    rows: OnceLock<Vec<Row>>,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    run: Arc<str>,
    revisions: usize,
    rows: Vec<Row>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Row {
    /// The item's hash, and its number among equal items.
    mark: String,
    seat: String,
    sample: String,
}

impl Lineup {
    pub(crate) fn new(map: Arc<str>, items: Arc<Vec<Value>>) -> Arc<Self> {
        Arc::new(Self { map, items, rows: OnceLock::new() })
    }

    /// The seat of the item at `index`. `around` is that of the element in which the map stands.
    pub(crate) fn seat(&self, pass: &Shared, around: &str, index: usize) -> &str {
        &self.rows.get_or_init(|| self.arrange(pass, around))[index].seat
    }

    fn arrange(&self, pass: &Shared, around: &str) -> Vec<Row> {
        let mut rows = rows(&self.items);
        let Some(revisions) = pass.gates.revisions_in(&pass.run.id) else { return rows };
        let name = format!("{}.json", Fingerprint::of([&self.map, "\0", around].concat()).short(16));
        let path = WorkspacePath::in_journals(&[pass.journal.workflow(), "lists", &name]);
        if let Some(earlier) = pass.journal.read_file::<Remembered>(&path).filter(|it| it.run == pass.run.id) {
            carry_seats(&earlier.rows, &mut rows, revisions > earlier.revisions);
        }
        let now = Remembered { run: pass.run.id.clone(), revisions, rows };
        // A fault of the disk is reported by the step, when it writes its entry.
        let _ = pass.journal.refresh_file(&path, &now);
        now.rows
    }
}

fn rows(items: &[Value]) -> Vec<Row> {
    let mut twins = FxHashMap::<Fingerprint, usize>::default();
    let row = |item| {
        let (hash, text) = (Fingerprint::of_json(item), item.to_string());
        let mark = format!("{}-{}", hash.short(24), twins.entry(hash).and_modify(|count| *count += 1).or_default());
        Row { seat: mark.clone(), mark, sample: text[..text.floor_char_boundary(SAMPLE)].to_owned() }
    };
    items.iter().map(row).collect()
}

fn carry_seats(old: &[Row], new: &mut [Row], was_revised: bool) {
    let known: FxHashMap<&str, &Row> = old.iter().map(|row| (&*row.mark, row)).collect();
    let mut forebears: Vec<Option<&Row>> = new.iter().map(|row| known.get(&*row.mark).copied()).collect();
    if was_revised {
        let staying = forebears.iter().flatten().map(|row| &*row.mark).collect();
        let gone = gaps(old, &staying);
        for (place, come) in gaps(new, &staying) {
            for (from, to) in gone.get(&place).map(|gone| pairs(old, gone, new, &come)).unwrap_or_default() {
                forebears[to] = Some(&old[from]);
            }
        }
    }
    let taken: FxHashSet<&str> = forebears.iter().flatten().map(|row| &*row.seat).collect();
    for (row, forebear) in new.iter_mut().zip(forebears) {
        match forebear {
            Some(forebear) => row.seat.clone_from(&forebear.seat),
            // An item that comes back may find its own rewording in its seat.
            None => {
                while taken.contains(&*row.seat) {
                    row.seat.push('+');
                }
            }
        }
    }
}

/// The indices of the rows that are not in both lists, by the mark of the last row before them that is.
fn gaps<'a>(rows: &[Row], staying: &FxHashSet<&'a str>) -> FxHashMap<&'a str, Vec<usize>> {
    let (mut gaps, mut place) = (FxHashMap::<_, Vec<_>>::default(), "");
    for (index, row) in rows.iter().enumerate() {
        match staying.get(&*row.mark) {
            Some(mark) => place = mark,
            None => gaps.entry(place).or_default().push(index),
        }
    }
    gaps
}

/// Which row that has gone became which that has come: the most alike first, and equally alike ones in order.
fn pairs(old: &[Row], gone: &[usize], new: &[Row], come: &[usize]) -> Vec<(usize, usize)> {
    if gone.len().saturating_mul(come.len()) > MOST_COMPARISONS {
        return gone.iter().copied().zip(come.iter().copied()).collect();
    }
    let scored = |from: usize, to: usize| (strsim::sorensen_dice(&old[from].sample, &new[to].sample), from, to);
    let mut all: Vec<_> = gone.iter().flat_map(|&from| come.iter().map(move |&to| scored(from, to))).collect();
    all.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (_, from, to) in all {
        if pairs.iter().all(|pair| pair.0 != from && pair.1 != to) {
            pairs.push((from, to));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(words: &str) -> Vec<Row> {
        rows(&words.split(' ').map(Value::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_a_revise_gives_a_seat_to_another_item() {
        for (before, after, was_revised, expected) in [
            ("pump fan", "valve pump fan", false, &[None, Some(0), Some(1)][..]),
            ("pump fan", "fan pump", true, &[Some(1), Some(0)]),
            ("pump fan", "valve fan", false, &[None, Some(1)]),
            ("pump fan", "valve fan", true, &[Some(0), Some(1)]),
            ("pump fan", "fan valve", true, &[Some(1), None]),
            ("pump fan", "valve fans pumps", true, &[None, Some(1), Some(0)]),
            ("pump pump", "fan pump pump pump", true, &[None, Some(0), Some(1), None]),
        ] {
            let (old, mut new) = (list(before), list(after));
            carry_seats(&old, &mut new, was_revised);
            let origins: Vec<_> = new.iter().map(|row| old.iter().position(|it| it.seat == row.seat)).collect();
            assert_eq!(origins, expected, "{before} became {after}");
        }
    }

    #[test]
    fn no_two_items_ever_share_a_seat() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut old = list("a");
        for _ in 0..2000 {
            let words: Vec<_> = (0..random.usize(1..6)).map(|_| random.char('a'..'f').to_string()).collect();
            let mut new = list(&words.join(" "));
            carry_seats(&old, &mut new, random.bool());
            assert_eq!(new.iter().map(|row| &row.seat).collect::<FxHashSet<_>>().len(), new.len());
            old = new;
        }
    }
}
