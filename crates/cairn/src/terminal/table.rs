//! Columns of text, measured as a terminal shows them.

use console::{Alignment, measure_text_width, pad_str, style};

use super::text;

const GAP: &str = "  ";
/// No column is squeezed below this, however narrow the terminal.
const NARROWEST: usize = 8;
/// One long cell must not pad every other row to its length.
const WIDEST: usize = 120;

/// Lays out rows under a heading. A cell that does not fit is wrapped, never cut.
pub fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = heading.iter().map(|&title| title.to_owned()).collect();
    let rows: Vec<Vec<String>> =
        [heading].into_iter().chain(rows).map(|row| row.iter().map(|cell| text::line(cell)).collect()).collect();
    let widths = widths(&rows, super::width());
    let mut laid_out = rows.iter().map(|row| lay_out(row, &widths));
    let heading = laid_out.next().map(|heading| style(heading).bold().to_string());
    heading.into_iter().chain(laid_out).collect::<Vec<_>>().join("\n")
}

/// The widest columns give way until all fit in `room`.
fn widths(rows: &[Vec<String>], room: Option<usize>) -> Vec<usize> {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = measure_text_width(cell).clamp(*width, WIDEST);
        }
    }
    let needed = widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1);
    for _ in room.unwrap_or(needed)..needed {
        match widths.iter_mut().max() {
            Some(widest) if *widest > NARROWEST => *widest -= 1,
            _ => break,
        }
    }
    widths
}

fn lay_out(row: &[String], widths: &[usize]) -> String {
    let cells: Vec<_> =
        row.iter().zip(widths).map(|(cell, &width)| (textwrap::wrap(cell, width.max(1)), width)).collect();
    let height = cells.iter().map(|(lines, _)| lines.len()).max().unwrap_or_default();
    let line = |index: usize| {
        let padded = cells.iter().map(|(lines, width)| {
            pad_str(lines.get(index).map_or("", |line| line), *width, Alignment::Left, None).into_owned()
        });
        padded.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    (0..height).map(line).collect::<Vec<_>>().join("\n")
}
