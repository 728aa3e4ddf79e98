use crate::support::converted;

#[tokio::test]
async fn a_page_keeps_its_structure_and_loses_its_machinery() {
    let page = r#"<html><head><style>p { color: red }</style><script>track()</script></head><body>
        <h1>Pads &amp; seals</h1><p>PN_4471 [new] in C:\parts <b>良</b>率 <a href="https://example.com/a_b">guide</a>
        <img alt="a worn pad" src="data:image/png;base64,AAAA"></p><ul><li>one<li><code>a\_b</code></ul>
        <pre><code>grep '\.' \\x</code></pre><pre>x\*y</pre>
        <table><caption>Tools</caption><tr><td>Line<td>Tool<tr><td rowspan=2>North<td>E|1<tr><td>E-2</table>"#;
    let expected = r"# Pads & seals

PN_4471 [new] in C:\parts 良率 [guide](https://example.com/a_b) [Image: a worn pad]

- one
- `a\_b`

```
grep '\.' \\x
```

```
x\*y
```

Tools

| Line | Tool |
|---|---|
| North | E\|1 |
| North | E-2 |
";
    assert_eq!(converted("a.HTML", page).await.text, expected);
}

#[tokio::test]
async fn a_table_that_lays_out_the_page_is_not_flattened() {
    let page = "<table><tr><td><h1>News</h1><p>Text</p><td><table><tr><td>a<td>b</table></table>";
    assert_eq!(converted("a.html", page).await.text, "News\n\nText\n\n| a | b |\n|---|---|\n");
}

#[tokio::test]
async fn a_web_export_named_as_a_workbook_is_read_as_a_page() {
    assert_eq!(converted("export.xls", "<TABLE><tr><td>a<td>b</TABLE>").await.text, "| a | b |\n|---|---|\n");
}

#[tokio::test]
async fn an_empty_page_is_empty_text() {
    assert_eq!(converted("a.html", "").await.text, "");
}
