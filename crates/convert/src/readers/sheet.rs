//! Workbooks: each sheet as a table of the values that its cells show.

use std::collections::HashSet;

use office_oxide::xlsx::{Cell, CellRef, CellValue, SheetState, Worksheet, XlsxDocument};

use super::table::Grid;
use crate::document::Section;
use crate::{Place, Problem};

pub fn read(workbook: &XlsxDocument) -> Result<Vec<Section>, Problem> {
    if let Some((part, cause)) = workbook.unreadable_sheets.iter().chain(&workbook.unreadable_parts).next() {
        return Err(Problem::damaged(format_args!("{part}: {cause}")));
    }
    let values = Values { workbook, date_styles: workbook.date_style_indices() };
    let read_sheet = |sheet: &Worksheet| match &sheet.damage {
        Some(cause) => Err(Problem::damaged(format_args!("sheet {}: {cause}", sheet.name))),
        None => Ok(section(&sheet.name, sheet.state != SheetState::Visible, &content(sheet, &values))),
    };
    workbook.worksheets.iter().map(read_sheet).collect()
}

/// A sheet under its name. An empty one stays empty.
pub fn section(name: &str, hidden: bool, content: &str) -> Section {
    let remark = if hidden { " (hidden)" } else { "" };
    let text = if content.is_empty() { String::new() } else { format!("# Sheet: {name}{remark}\n\n{content}") };
    Section::new(Some(Place::Sheet(name.to_owned())), text)
}

fn content(sheet: &Worksheet, values: &Values) -> String {
    let mut grid = Grid::default();
    for cell in sheet.rows.iter().flat_map(|row| &row.cells) {
        grid.set(cell.reference.row, cell.reference.col, &values.shown(cell));
    }
    for (first, last) in sheet.merged_cells.iter().filter_map(|range| range.split_once(':')) {
        if let (Some(first), Some(last)) = (CellRef::parse(first), CellRef::parse(last)) {
            grid.merge_down(first.row, first.col, last.row);
        }
    }
    let margins = sheet.header_footer.active(&sheet.name);
    let (headers, footers) = margins.split_at(3);
    let mut blocks: Vec<String> = headers.iter().flatten().cloned().collect();
    blocks.push(grid.to_markdown());
    blocks.extend(sheet.text_shapes.iter().map(|shape| shape.text.clone()));
    blocks.extend(sheet.chart_text.iter().map(|chart| chart.to_string()));
    blocks.extend(sheet.comments.iter().map(|note| format!("Note on {}: {}", note.cell_ref, note.text.trim())));
    blocks.extend(footers.iter().flatten().cloned());
    blocks.retain(|block| !block.trim().is_empty());
    blocks.join("\n\n")
}

struct Values<'a> {
    workbook: &'a XlsxDocument,
    date_styles: HashSet<u32>,
}

impl Values<'_> {
    fn shown(&self, cell: &Cell) -> String {
        self.clock_time(cell).unwrap_or_else(|| {
            let mut text = String::new();
            self.workbook.write_cell_value_fast(cell, &mut text, &self.date_styles);
            text
        })
    }

    /// A time of day or a duration, which the library would show as a date around 1900.
    fn clock_time(&self, cell: &Cell) -> Option<String> {
        let CellValue::Number(days) = cell.value else { return None };
        let style = cell.style_index.filter(|style| self.date_styles.contains(style))?;
        let code = self.workbook.styles.as_ref()?.number_format_for(style).unwrap_or_default().to_ascii_lowercase();
        let elapsed = ["[h]", "[hh]", "[m]", "[mm]", "[s]", "[ss]"].iter().any(|unit| code.contains(unit));
        if !elapsed && !(0.0..1.0).contains(&days) {
            return None;
        }
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
        Some(format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60))
    }
}
