//! Line icons on a grid of 16.

use maud::{Markup, Render, html};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Icon {
    Attach,
    Cross,
    Dot,
    Download,
    Empty,
    File,
    Folder,
    Pause,
    Play,
    Redo,
    Reused,
    Slash,
    Spinner,
    Stop,
    Tick,
    Warning,
}

impl Render for Icon {
    fn render(&self) -> Markup {
        let (is_circled, path) = match self {
            Self::Attach => {
                (false, "M13 7.5l-5 5a3.2 3.2 0 0 1-4.5-4.5l5-5a2.1 2.1 0 0 1 3 3l-5 5a1 1 0 0 1-1.5-1.5l4.5-4.5")
            }
            Self::Cross => (true, "M6 6l4 4m0-4l-4 4"),
            Self::Dot => (false, "M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2"),
            Self::Download => (false, "M8 2.5v8m-3-3l3 3 3-3M3 13.5h10"),
            Self::Empty => (true, ""),
            Self::File => (false, "M3.5 2h5.5l3.5 3.5V14h-9zM9 2v3.5h3.5"),
            Self::Folder => (false, "M2 3.5h4l1.5 2H14V13H2z"),
            Self::Pause => (true, "M6.5 6v4m3-4v4"),
            Self::Play => (false, "M5 3l8 5-8 5z"),
            Self::Redo => (false, "M13 8a5 5 0 1 1-1.8-3.8M11.5 1.5v3h-3"),
            Self::Reused => (true, "M5.5 6.5h5m-5 3h5"),
            Self::Slash => (true, "M5.5 10.5l5-5"),
            Self::Spinner => (false, "M8 1.5A6.5 6.5 0 1 1 1.5 8"),
            Self::Stop => (false, "M4 4h8v8H4z"),
            Self::Tick => (true, "M5.2 8.2l2 2 3.6-4"),
            Self::Warning => (true, "M8 4.8v3.7m0 2.5v.1"),
        };
        html! {
            svg.icon viewBox="0 0 16 16" aria-hidden="true" {
                @if is_circled { circle cx="8" cy="8" r="6.5" {} }
                path d=(path) {}
            }
        }
    }
}
