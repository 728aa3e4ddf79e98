use std::collections::BTreeSet;

use cairn_workspace::ElementKey;
use unicode_normalization::UnicodeNormalization;

use crate::{path, workspace};

#[test]
fn a_plain_path_or_number_is_its_own_file_name() {
    for text in ["7", "uploads/Report 1.md", "上傳/週報.md"] {
        assert_eq!(ElementKey::new(text).stem(), text);
    }
}

#[test]
fn keys_never_collide_even_on_a_case_insensitive_disk() {
    let pieces =
        ["a", "A", "/", ".", "..", ".json", "%", " ", "é", "e\u{301}", "ß", "ss", "con", "\0", &"報".repeat(90)];
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = || (0..random.usize(0..5)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let texts: BTreeSet<String> = (0..150).map(|_| text()).collect();
        let (_outside, workspace) = workspace(&[]);
        let files: Vec<_> = ElementKey::distinct(texts.iter().map(String::as_str))
            .iter()
            .map(|key| (path(&format!("{}.json", key.stem().to_uppercase().to_lowercase().nfc())), key.text().clone()))
            .collect();
        files.iter().for_each(|(file, text)| workspace.write(file, text.as_bytes()).unwrap());
        for (file, text) in &files {
            assert_eq!(workspace.read(file).unwrap(), text.as_bytes(), "seed {seed}");
        }
    }
}
