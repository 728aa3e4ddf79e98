//! The real default embedder.

use std::sync::{Arc, LazyLock};

use cairn_embedded::LocalModels;
use cairn_model::{Embedder, LocalProvider};

static EMBEDDER: LazyLock<Arc<dyn Embedder>> = LazyLock::new(|| LocalModels::from_environment().embedder("").unwrap());

async fn embed<const N: usize>(texts: [&str; N]) -> [Vec<f32>; N] {
    EMBEDDER.embed(&texts.map(str::to_owned)).await.unwrap().try_into().unwrap()
}

fn cosine(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

#[tokio::test]
async fn meaning_crosses_languages() {
    let [english, chinese, other] =
        embed(["The pump needs a new bearing.", "水泵需要更换轴承。", "Holiday pay is due."]).await;
    // The cosines that sentence-transformers gives.
    assert!((cosine(&english, &chinese) - 0.7704).abs() < 0.005);
    assert!((cosine(&english, &other) - 0.0305).abs() < 0.005);
}

#[tokio::test]
async fn any_text_gives_a_unit_vector_that_its_neighbours_do_not_change() {
    let texts = ["", " \n", "\0", "<s></s><mask>", "🙂", "a cat"];
    let vectors = embed(texts).await;
    for (text, vector) in texts.into_iter().zip(vectors) {
        assert_eq!(Some(vector.len()), EMBEDDER.dimensions());
        assert!((cosine(&vector, &vector) - 1.0).abs() < 1e-5);
        assert_eq!(embed([text]).await, [vector]);
    }
    assert!(embed([]).await.is_empty());
}

#[tokio::test]
async fn the_end_of_a_long_text_counts() {
    let (start, end) = ("The invoice is due in thirty days. ".repeat(70), "Penguins live in Antarctica. ".repeat(20));
    let [short, long, query] = embed([&start, &format!("{start}{end}"), "birds of the South Pole"]).await;
    assert!(cosine(&long, &query) > cosine(&short, &query) + 0.05);
}
