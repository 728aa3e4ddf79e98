//! Made-up English and Chinese, with word frequencies that follow Zipf's law as those of real text do.

const WORDS: usize = 40_000;
const COMMONEST: &str = "the of and to a in is that for it on with as was at by be this from or are an have we will";

pub struct Corpus {
    random: fastrand::Rng,
    english: Vec<String>,
    chinese: Vec<String>,
}

impl Corpus {
    pub fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let mut english: Vec<String> = COMMONEST.split(' ').map(str::to_owned).collect();
        english.resize_with(WORDS, || (0..random.usize(4..10)).map(|_| random.lowercase()).collect());
        let mut word = || (0..2).filter_map(|_| char::from_u32(0x4E00 + random.u32(..3500))).collect();
        let chinese = (0..WORDS).map(|_| word()).collect();
        Self { random, english, chinese }
    }

    /// Whether the next text is Chinese, as one in three is.
    pub fn is_chinese(&mut self) -> bool {
        self.random.u8(..3) == 0
    }

    fn word(&mut self, chinese: bool) -> &str {
        let rank = (WORDS as f64).powf(self.random.f64()) as usize - 1;
        if chinese { &self.chinese[rank] } else { &self.english[rank] }
    }

    /// About 400 bytes, which is one chunk.
    pub fn paragraph(&mut self, chinese: bool) -> String {
        let mut text = String::new();
        while text.len() < 400 {
            text += self.word(chinese);
            text += match (self.random.u8(..12) == 0, chinese) {
                (true, true) => "。",
                (false, true) => "",
                (true, false) => ". ",
                (false, false) => " ",
            };
        }
        text
    }

    /// One to six words, as common as they are in the text.
    pub fn query(&mut self) -> String {
        let chinese = self.is_chinese();
        let words: Vec<String> = (0..self.random.usize(1..=6)).map(|_| self.word(chinese).to_owned()).collect();
        words.join(if chinese { "" } else { " " })
    }
}
