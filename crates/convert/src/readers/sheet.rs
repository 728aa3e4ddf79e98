//! Workbooks: each sheet as a table of the values that its cells show.

use std::collections::HashSet;

use office_oxide::xlsx::{Cell, CellRef, CellValue, SheetState, Worksheet, XlsxDocument};

use super::notes::Notes;
use super::table::Grid;
use crate::document::Section;
use crate::{Place, Problem};

pub fn read(workbook: &XlsxDocument, notes: &Notes) -> Result<Vec<Section>, Problem> {
    if let Some((part, cause)) = workbook.unreadable_sheets.iter().chain(&workbook.unreadable_parts).next() {
        return Err(loss(part, cause));
    }
    let mut cells = workbook.worksheets.iter().flat_map(|sheet| &sheet.rows).flat_map(|row| &row.cells);
    let calculated = cells.any(|cell| cell.formula().is_some() && has_value(cell));
    let values = Values { workbook, date_styles: workbook.date_style_indices(), calculated };
    let read_sheet = |sheet: &Worksheet| match &sheet.damage {
        Some(cause) => Err(loss(&sheet.name, cause)),
        None => Ok(section(&sheet.name, sheet.state != SheetState::Visible, &content(sheet, &values, notes))),
    };
    let mut sections = workbook.worksheets.iter().map(read_sheet).collect::<Result<Vec<_>, _>>()?;
    // The library does not say which sheet a chart floats on, unless the chart is a sheet of its own.
    let placed: HashSet<&str> =
        workbook.worksheets.iter().flat_map(|sheet| &sheet.chart_text).map(|text| &**text).collect();
    let floating = workbook.chart_text.iter().filter(|text| !placed.contains(text.as_str()));
    sections.extend(floating.map(|text| Section::new(None, format!("# Chart\n\n{text}"))));
    Ok(sections)
}

/// The library reports a part that it gave up on in words only.
fn loss(part: &str, cause: &str) -> Problem {
    if cause.contains("limit exceeded") {
        Problem::TooLarge(format!("{part} unpacks to more than the limit for one part"))
    } else {
        Problem::damaged(format_args!("{part}: {cause}"))
    }
}

fn has_value(cell: &Cell) -> bool {
    match &cell.value {
        CellValue::Empty => false,
        CellValue::String(text) => !text.is_empty(),
        _ => true,
    }
}

/// A sheet under its name. An empty one stays empty.
pub fn section(name: &str, hidden: bool, content: &str) -> Section {
    let remark = if hidden { " (hidden)" } else { "" };
    let text = if content.is_empty() { String::new() } else { format!("# Sheet: {name}{remark}\n\n{content}") };
    Section::new(Some(Place::Sheet(name.to_owned())), text)
}

fn content(sheet: &Worksheet, values: &Values, notes: &Notes) -> String {
    let mut grid = Grid::default();
    for cell in sheet.rows.iter().flat_map(|row| &row.cells) {
        grid.set(cell.reference.row, cell.reference.col, &values.shown(cell));
    }
    for (first, last) in sheet.merged_cells.iter().filter_map(|range| range.split_once(':')) {
        if let (Some(first), Some(last)) = (CellRef::parse(first), CellRef::parse(last)) {
            grid.merge_down(first.row, first.col, last.row);
        }
    }
    let mut blocks = vec![grid.to_markdown()];
    blocks.extend(sheet.text_shapes.iter().map(|shape| shape.text.clone()));
    blocks.extend(sheet.chart_text.iter().map(|chart| chart.to_string()));
    blocks.extend(sheet.comments.iter().map(|note| format!("Note on {}: {}", note.cell_ref, notes.text(note))));
    // LibreOffice gives every sheet a header and a footer, which do not make an empty one worth filing.
    if blocks.iter().any(|block| !block.trim().is_empty()) {
        let margins = sheet.header_footer.active(&sheet.name);
        let (headers, footers) = margins.split_at(3);
        blocks = headers.iter().flatten().cloned().chain(blocks).chain(footers.iter().flatten().cloned()).collect();
    }
    blocks.retain(|block| !block.trim().is_empty());
    blocks.join("\n\n")
}

struct Values<'a> {
    workbook: &'a XlsxDocument,
    date_styles: HashSet<u32>,
    /// Scripts save formulas without results. In a calculated workbook, an empty result is what the cell shows.
    calculated: bool,
}

impl Values<'_> {
    fn shown(&self, cell: &Cell) -> String {
        if let Some(formula) = cell.formula().filter(|_| !self.calculated) {
            return format!("={formula}");
        }
        self.special_number(cell).unwrap_or_else(|| {
            let mut text = String::new();
            self.workbook.write_cell_value_fast(cell, &mut text, &self.date_styles);
            text
        })
    }

    /// The library shows a time or a duration as a date around 1900, and garbles serial and telephone numbers.
    fn special_number(&self, cell: &Cell) -> Option<String> {
        let CellValue::Number(number) = cell.value else { return None };
        let style = cell.style_index?;
        let code = self.workbook.styles.as_ref()?.number_format_for(style).unwrap_or_default();
        if self.date_styles.contains(&style) {
            clock_time(number, &code.to_ascii_lowercase())
        } else {
            padded_digits(number, code)
        }
    }
}

fn clock_time(days: f64, code: &str) -> Option<String> {
    let elapsed = ["[h]", "[hh]", "[m]", "[mm]", "[s]", "[ss]"].iter().any(|unit| code.contains(unit));
    if !elapsed && !(0.0..1.0).contains(&days) {
        return None;
    }
    let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
    Some(format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60))
}

/// A whole number in a format of zeros and punctuation, such as `00000` or `0000-000-000`.
fn padded_digits(number: f64, code: &str) -> Option<String> {
    let plain = code.starts_with(['0', '(', '\\']) && code.chars().all(|mark| "0-() \\\"".contains(mark));
    let width = code.matches('0').count();
    if !plain || !(2..=255).contains(&width) || number < 0.0 {
        return None;
    }
    let digits = format!("{:0width$}", number.round());
    let (overflow, digits) = digits.split_at(digits.len() - width);
    let mut digits = digits.chars();
    let marks = code.chars().filter(|mark| !matches!(mark, '\\' | '"'));
    Some(
        overflow.chars().chain(marks.filter_map(|mark| if mark == '0' { digits.next() } else { Some(mark) })).collect(),
    )
}
