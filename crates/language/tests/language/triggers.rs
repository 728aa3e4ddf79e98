//! What a `triggers` object compiles to, and the times of a schedule.

use std::time::Duration;

use cairn_language::{EntityChange, Trigger, compile_triggers};
use serde_json::json;

fn schedule(cron: &str, timezone: &str) -> Result<Vec<Trigger>, String> {
    let text = json!({"schedule": {"cron": cron, "timezone": timezone}}).to_string();
    compile_triggers(&text).map_err(|problems| problems[0].message.clone())
}

fn times(cron: &str, after: &str) -> Vec<String> {
    let [Trigger::Schedule(schedule)] = &schedule(cron, "Europe/Berlin").unwrap()[..] else { panic!() };
    schedule.after(after.parse().unwrap()).take(3).map(|time| time.strftime("%d %H:%M%z").to_string()).collect()
}

#[test]
fn what_is_left_out_has_its_default() {
    let triggers = compile_triggers(r#"{"entity": {"type_name": "issue"}, "files": {}}"#).unwrap();
    let [Trigger::Files(files), Trigger::Entity(entity)] = &triggers[..] else { panic!("{triggers:?}") };
    assert_eq!((files.glob.is_none(), files.settle), (true, Duration::from_secs(5)));
    assert_eq!(entity.on, [EntityChange::Created, EntityChange::Updated]);
}

#[test]
fn a_time_that_the_clocks_skip_falls_after_the_gap() {
    assert_eq!(times("30 2 * * *", "2026-03-28T00:00Z"), ["28 02:30+0100", "29 03:00+0200", "30 02:30+0200"]);
    assert_eq!(times("0,30 2,3 * * *", "2026-03-29T00:00Z"), ["29 03:00+0200", "29 03:30+0200", "30 02:00+0200"]);
}

#[test]
fn a_time_that_the_clocks_repeat_falls_once() {
    assert_eq!(times("30 2 * * *", "2026-10-24T00:00Z"), ["24 02:30+0200", "25 02:30+0200", "26 02:30+0100"]);
    assert_eq!(times("30 2,14 * * *", "2026-10-25T00:00Z"), ["25 02:30+0200", "25 14:30+0100", "26 02:30+0100"]);
}

#[test]
fn an_hourly_pattern_keeps_its_rhythm() {
    assert_eq!(times("30 * * * *", "2026-10-25T00:00Z"), ["25 02:30+0200", "25 02:30+0100", "25 03:30+0100"]);
    assert_eq!(times("@hourly", "2026-03-28T23:59:59.5Z"), ["29 01:00+0100", "29 03:00+0200", "29 04:00+0200"]);
}

#[test]
fn a_schedule_that_cannot_fire_is_refused_with_its_cause() {
    let cases = [
        ("0 8 30 2 *", "UTC", "never comes"),
        ("0 25 * * *", "UTC", "is not a cron pattern"),
        ("0 8 * *", "UTC", "has 4"),
        ("0 8 * * *", "new york", "`America/New_York`?"),
        ("0 8 * * *", "Europe/Pariss", "`Europe/Paris`?"),
        ("0 8 * * *", "UTC+8", "is not a time zone"),
    ];
    for (cron, zone, cause) in cases {
        let message = schedule(cron, zone).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
