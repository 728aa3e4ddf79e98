//! The static diagram of a plan.

use crate::plan::{Choice, Over, Plan, Step, StepKind};
use crate::wording::excerpt;

/// An edge that still needs its far end: the node that it leaves, and its label.
type Exit = (String, Option<String>);

impl Plan {
    /// The whole workflow as a Mermaid flowchart: every path that a run can take.
    pub fn mermaid(&self) -> String {
        let mut chart = Chart::default();
        chart.nodes.push(format!("start([\"{}\"])", escape(&self.title)));
        let exits = chart.sequence(&self.steps, vec![("start".to_owned(), None)]);
        chart.nodes.push("done([\"done\"])".to_owned());
        chart.connect(exits, "done");
        let lines = chart.nodes.iter().chain(&chart.edges).flat_map(|line| ["    ", line, "\n"]);
        ["flowchart TD\n"].into_iter().chain(lines).collect()
    }
}

#[derive(Default)]
struct Chart {
    nodes: Vec<String>,
    /// Kept apart because Mermaid moves a node into whichever subgraph first mentions it.
    edges: Vec<String>,
}

impl Chart {
    fn sequence(&mut self, steps: &[Step], entries: Vec<Exit>) -> Vec<Exit> {
        steps.iter().fold(entries, |entries, step| {
            let node = format!("s{}", step.index);
            self.connect(entries, &node);
            self.step(step, node)
        })
    }

    fn connect(&mut self, exits: Vec<Exit>, to: &str) {
        self.edges.extend(exits.into_iter().map(|(from, label)| match label {
            Some(label) => format!("{from} -->|\"{}\"| {to}", escape(&label)),
            None => format!("{from} --> {to}"),
        }));
    }

    fn step(&mut self, step: &Step, node: String) -> Vec<Exit> {
        let label = |detail: &str| format!("\"{}: {}\"", step.label(), escape(detail));
        match &step.kind {
            StepKind::Agent(_) => self.nodes.push(format!("{node}({})", label("agent"))),
            StepKind::Sandbox(sandbox) => self.nodes.push(format!("{node}[{}]", label(&sandbox.run.to_string()))),
            StepKind::Capability(call) => self.nodes.push(format!("{node}[[{}]]", label(call.capability.name))),
            StepKind::Gate(gate) => {
                self.nodes.push(format!("{node}{{{{{}}}}}", label(&gate.title.to_string())));
                self.edges.extend(gate.revise_to.map(|target| format!("{node} -.->|\"revise\"| s{target}")));
                if gate.allow.contains(&Choice::Reject) {
                    self.edges.push(format!("{node} -.->|\"reject\"| done"));
                }
                return vec![(node, Some("approve".to_owned()))];
            }
            StepKind::Map(map) => {
                let each = format!("each {} of {}", map.variable, describe(&map.over));
                self.nodes.push(format!("subgraph {node} [{}]", label(&each)));
                let exits = self.sequence(&map.steps, Vec::new());
                // Without a place to meet, a case that does nothing would not be drawn.
                if exits.iter().any(|(_, case)| case.is_some()) {
                    self.nodes.push(format!("{node}_done([\"element done\"])"));
                    self.connect(exits, &format!("{node}_done"));
                }
                self.nodes.push("end".to_owned());
            }
            StepKind::Switch(switch) => {
                self.nodes.push(format!("{node}{{{}}}", label(&switch.on.text)));
                let cases = switch.cases.iter().map(|(case, steps)| (case.as_str(), steps));
                let branches = cases.chain(switch.default.iter().map(|steps| ("otherwise", steps)));
                let entry = |case: &str| vec![(node.clone(), Some(case.to_owned()))];
                return branches.flat_map(|(case, steps)| self.sequence(steps, entry(case))).collect();
            }
        }
        vec![(node, None)]
    }
}

fn describe(over: &Over) -> String {
    match over {
        Over::Glob(pattern) => pattern.to_string(),
        Over::List(reference) => reference.to_string(),
        Over::Literal(_) => "a list".to_owned(),
        Over::Range(_) => "a range".to_owned(),
    }
}

/// An author's text as a label that Mermaid reads neither as syntax, nor as HTML, nor as Markdown.
fn escape(text: &str) -> String {
    let escaped = |character: char| match character {
        '"' | '#' | '&' | '<' | '>' | '`' | '*' | '%' | '$' | '\\' | '|' => format!("#{};", u32::from(character)),
        other => other.to_string(),
    };
    if text.is_empty() { " ".to_owned() } else { excerpt(text).chars().map(escaped).collect() }
}
