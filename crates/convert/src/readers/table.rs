//! Tables, as Markdown, for documents and spreadsheets alike.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// As in browsers.
const WIDEST_MERGE: u32 = 1000;

/// A cell as documents and web pages list them: those that a merged cell covers are absent from their rows.
pub struct Cell {
    pub text: String,
    pub columns: u32,
    pub rows: u32,
}

/// The cells that hold text. It is sparse, since a sheet may have one value in its millionth row.
#[derive(Default)]
pub struct Grid {
    rows: BTreeMap<u32, BTreeMap<u32, String>>,
}

impl Grid {
    pub fn from_rows(rows: Vec<Vec<Cell>>) -> Self {
        let mut grid = Self::default();
        let mut merges = Vec::new();
        // From the column at which a merge starts, to the column after it and its last row.
        let mut covered: HashMap<u32, (u32, u32)> = HashMap::new();
        for (cells, row) in rows.into_iter().zip(0u32..) {
            let mut column = 0;
            for cell in cells {
                while let Some(&(end, _)) = covered.get(&column).filter(|(_, last_row)| *last_row >= row) {
                    column = end;
                }
                grid.set(row, column, &cell.text);
                let end = column + cell.columns.clamp(1, WIDEST_MERGE);
                if cell.rows > 1 {
                    let last_row = row.saturating_add(cell.rows - 1);
                    covered.insert(column, (end, last_row));
                    merges.push((row, column, last_row));
                }
                column = end;
            }
        }
        for (row, column, last_row) in merges {
            grid.merge_down(row, column, last_row);
        }
        grid
    }

    pub fn set(&mut self, row: u32, column: u32, text: &str) {
        let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            self.rows.entry(row).or_default().insert(column, lines.join(" ").replace('|', "\\|"));
        }
    }

    /// Repeats a merged cell in the rows that it spans, so that each row can be understood, and found, alone.
    pub fn merge_down(&mut self, row: u32, column: u32, last_row: u32) {
        let Some(text) = self.rows.get(&row).and_then(|cells| cells.get(&column)).cloned() else { return };
        for (_, cells) in self.rows.range_mut(row..=last_row.max(row)) {
            cells.insert(column, text.clone());
        }
    }

    /// Leaves out empty rows and columns. Lone cells above the first fuller row are a title, not the header.
    pub fn to_markdown(&self) -> String {
        let titles = self.rows.values().take_while(|cells| cells.len() == 1).count();
        let mut lines: Vec<String> = self.rows.values().take(titles).flat_map(BTreeMap::values).cloned().collect();
        let body = self.rows.values().skip(titles);
        let columns: BTreeSet<u32> = body.clone().flat_map(BTreeMap::keys).copied().collect();
        for (index, cells) in body.enumerate() {
            // Only the header must be full width; one wide row should not widen a million others.
            let last = cells.keys().next_back().filter(|_| index > 0).map_or(u32::MAX, |last| *last);
            let row: Vec<&str> =
                columns.range(..=last).map(|column| cells.get(column).map_or("", String::as_str)).collect();
            if index == 0 && titles > 0 {
                lines.push(String::new());
            }
            lines.push(format!("| {} |", row.join(" | ")));
            if index == 0 {
                lines.push(format!("|{}", "---|".repeat(columns.len())));
            }
        }
        lines.join("\n")
    }
}
