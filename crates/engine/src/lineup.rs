//! Who stands at each position of a list, so that an element keeps its effects when the list shifts during a run.
//!
//! An element's seat is the hash of its item. The one exception is a revise, which rewords items: a new item then takes
//! the seat of one that has gone and that it resembles, or else of one that has gone from the same place in the list. The
//! journal remembers the list for that.

use std::sync::{Arc, OnceLock};

use cairn_workspace::{Fingerprint, WorkspacePath};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::pass::Shared;

/// How many bytes of an item are kept, to tell which new item it resembles.
const SAMPLE: usize = 200;
/// Where more pairs than this would have to be compared, items follow each other in order.
const MOST_COMPARISONS: usize = 10_000;
/// An item is taken for a rewording of another, wherever it stands, if they are this much more alike than unrelated items
/// of their list: 0 is no more, and 1 is equal.
const ALIKE: f64 = 0.6;
/// How many of the items that stay are asked how alike unrelated ones are.
const BYSTANDERS: usize = 16;
const LISTS: &str = "lists";

/// The items of a map that is keyed by position. It does no work until a step with an effect asks for a seat.
#[derive(Debug)]
pub struct Lineup {
    map: Arc<str>,
    items: Arc<Vec<Value>>,
    seats: OnceLock<IndexSet<String>>,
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
        Arc::new(Self { map, items, seats: OnceLock::new() })
    }

    /// The seat of the item at `index`. `around` is that of the element in which the map stands.
    pub(crate) fn seat(&self, pass: &Shared, around: &str, index: usize) -> &str {
        &self.seats(pass, around)[index]
    }

    /// Where the item with this seat stands now.
    pub(crate) fn index_of(&self, pass: &Shared, around: &str, seat: &str) -> Option<usize> {
        self.seats(pass, around).get_index_of(seat)
    }

    fn seats(&self, pass: &Shared, around: &str) -> &IndexSet<String> {
        self.seats.get_or_init(|| self.arrange(pass, around).into_iter().map(|row| row.seat).collect())
    }

    /// Brings a list that this run has remembered up to date, although no effect may execute in this pass.
    pub(crate) fn follow(&self, pass: &Shared, around: impl FnOnce() -> String) {
        let lists = WorkspacePath::in_journals(&[pass.journal.workflow(), LISTS]);
        if pass.preview.is_none() && pass.workspace.metadata(&lists).is_some() {
            let around = around();
            if self.remembered(pass, &around).is_some() {
                self.seats(pass, &around);
            }
        }
    }

    fn arrange(&self, pass: &Shared, around: &str) -> Vec<Row> {
        let mut rows = rows(&self.items);
        let Some(revisions) = pass.gates.revisions_in(&pass.run.id) else { return rows };
        if let Some(earlier) = self.remembered(pass, around) {
            carry_seats(&earlier.rows, &mut rows, revisions > earlier.revisions);
        }
        let now = Remembered { run: pass.run.id.clone(), revisions, rows };
        if pass.preview.is_none() {
            // A fault of the disk is reported by the next step that writes an entry.
            let _ = pass.journal.refresh_file(&self.path(pass, around), &now);
        }
        now.rows
    }

    fn remembered(&self, pass: &Shared, around: &str) -> Option<Remembered> {
        pass.journal.read_file(&self.path(pass, around)).filter(|list: &Remembered| list.run == pass.run.id)
    }

    fn path(&self, pass: &Shared, around: &str) -> WorkspacePath {
        let name = format!("{}.json", Fingerprint::of([&self.map, "\0", around].concat()).short(16));
        WorkspacePath::in_journals(&[pass.journal.workflow(), LISTS, &name])
    }
}

fn rows(items: &[Value]) -> Vec<Row> {
    let mut twins = FxHashMap::<Fingerprint, usize>::default();
    let row = |item| {
        let (hash, text) = (Fingerprint::of_json(item), wording(item));
        let mark = format!("{}-{}", hash.short(24), twins.entry(hash).and_modify(|count| *count += 1).or_default());
        Row { seat: mark.clone(), mark, sample: text[..text.floor_char_boundary(SAMPLE)].to_owned() }
    };
    items.iter().map(row).collect()
}

/// The values in an item. The names of its fields would make any two items alike.
fn wording(item: &Value) -> String {
    match item {
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(wording).collect(),
        Value::Object(fields) => fields.values().map(wording).collect(),
        other => other.to_string(),
    }
}

fn carry_seats(old: &[Row], new: &mut [Row], was_revised: bool) {
    let known: FxHashMap<&str, &Row> = old.iter().map(|row| (&*row.mark, row)).collect();
    let mut forebears: Vec<Option<&Row>> = new.iter().map(|row| known.get(&*row.mark).copied()).collect();
    if was_revised {
        let staying = forebears.iter().flatten().map(|row| &*row.mark).collect();
        for (from, to) in rewordings(old, new, &staying) {
            forebears[to] = Some(&old[from]);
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

/// Which row that has gone became which that has come: the most alike first, and equally alike ones in order.
fn rewordings(old: &[Row], new: &[Row], staying: &FxHashSet<&str>) -> Vec<(usize, usize)> {
    let (gone, come) = (changed(old, staying), changed(new, staying));
    if gone.len().saturating_mul(come.len()) > MOST_COMPARISONS {
        let mut gaps = FxHashMap::<_, Vec<_>>::default();
        gone.into_iter().rev().for_each(|(from, gap)| gaps.entry(gap).or_default().push(from));
        return come.into_iter().filter_map(|(to, gap)| Some((gaps.get_mut(gap)?.pop()?, to))).collect();
    }
    let bystanders: Vec<_> = new.iter().filter(|row| staying.contains(&*row.mark)).take(BYSTANDERS).collect();
    let likeness = |left: &Row, right: &Row| strsim::sorensen_dice(&left.sample, &right.sample);
    let usual = |row: &Row| bystanders.iter().map(|other| likeness(row, other)).fold(0.0, f64::max);
    let mut candidates = Vec::new();
    for &(from, old_gap) in &gone {
        let usual = usual(&old[from]);
        for &(to, new_gap) in &come {
            let likeness = likeness(&old[from], &new[to]);
            if old_gap == new_gap || likeness > usual + ALIKE * (1.0 - usual) {
                candidates.push((likeness, from, to));
            }
        }
    }
    candidates.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (_, from, to) in candidates {
        if pairs.iter().all(|pair| pair.0 != from && pair.1 != to) {
            pairs.push((from, to));
        }
    }
    pairs
}

/// The index of each row that is not in both lists, with its gap: the mark of the last row before it that is.
fn changed<'a>(rows: &'a [Row], staying: &FxHashSet<&str>) -> Vec<(usize, &'a str)> {
    let (mut changed, mut gap) = (Vec::new(), "");
    for (index, row) in rows.iter().enumerate() {
        if staying.contains(&*row.mark) { gap = &row.mark } else { changed.push((index, gap)) }
    }
    changed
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
            ("pump fan", "fan pumps", true, &[Some(1), Some(0)]),
            ("pump fan", "valve fan pumps", true, &[None, Some(1), Some(0)]),
            ("pump pump", "fan pump pump pump", true, &[None, Some(0), Some(1), None]),
        ] {
            let (old, mut new) = (list(before), list(after));
            carry_seats(&old, &mut new, was_revised);
            let origins: Vec<_> = new.iter().map(|row| old.iter().position(|it| it.seat == row.seat)).collect();
            assert_eq!(origins, expected, "{before} became {after}");
        }
    }

    #[test]
    fn what_all_items_share_makes_none_a_rewording_of_another() {
        let of = |titles: [&str; 2]| {
            rows(&titles.map(|title| serde_json::json!({"title": title, "kind": "preventive maintenance, medium"})))
        };
        for (title, is_the_pump) in [("door lock", false), ("the pump leaks", true)] {
            let (old, mut new) = (of(["pump leaks", "fan noisy"]), of(["fan noisy", title]));
            carry_seats(&old, &mut new, true);
            assert_eq!(new[1].seat == old[0].seat, is_the_pump, "{title}");
        }
    }

    #[test]
    fn the_rewordings_of_a_long_list_follow_in_order() {
        let numbered = |word| (0..200).map(|number| format!("{word}{number}")).collect::<Vec<_>>().join(" ");
        let (old, mut new) = (list(&numbered("old")), list(&numbered("new")));
        carry_seats(&old, &mut new, true);
        assert!(old.iter().zip(&new).all(|(old, new)| old.seat == new.seat));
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
