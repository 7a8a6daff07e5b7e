//! When a job is due: crontab's meaning, by the rules of a time zone.

use anyhow::{anyhow, ensure};
use chrono::{DateTime, Utc};
use croner::parser::{CronParser, FixedTimeRule, Year};
use croner::{Cron, JobType};
use serde::Deserialize;

use super::Zone;
use super::node_cron::{self, Reading};

const MAX_BYTES: usize = 1000;
const FIELDS: [&str; 6] = ["second", "minute", "hour", "day", "month", "weekday"];

pub type Moment = DateTime<Utc>;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule {
    pub text: String,
    /// What the owner should know about how node-cron read it.
    pub caution: Option<String>,
    cron: Cron,
}

impl TryFrom<String> for Schedule {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        ensure!(text.len() <= MAX_BYTES, "it is over the limit of {MAX_BYTES} characters");
        let mut fields: Vec<&str> = text.split_whitespace().collect();
        let (cron, caution) = match fields.len() {
            1 if fields[0].starts_with('@') => (parse(fields[0])?, None),
            5 | 6 => {
                fields.splice(..0, (fields.len() == 5).then_some("0"));
                parse_fields(&fields).map_err(|error| anyhow!("\"{text}\": {error}"))?
            }
            _ => anyhow::bail!(
                "\"{text}\" needs five fields (minute hour day month weekday), or six with seconds first"
            ),
        };
        ensure!(has_a_date(&cron), "\"{text}\" names a date that never comes");
        Ok(Self { text, caution, cron })
    }
}

impl Schedule {
    pub fn in_words(&self) -> String {
        self.cron.describe()
    }

    /// Whether its time fields have no `*` and no step.
    pub fn is_fixed_time(&self) -> bool {
        self.cron.determine_job_type() == JobType::FixedTime
    }

    pub fn next_after(&self, moment: Moment, zone: &Zone) -> Option<Moment> {
        to_moment(&self.cron.find_next_occurrence(&zone.local(moment), false).ok()?)
    }

    pub fn last_until(&self, moment: Moment, zone: &Zone) -> Option<Moment> {
        to_moment(&self.cron.find_previous_occurrence(&zone.local(moment), true).ok()?)
    }
}

fn to_moment(local: &jiff::ZonedDateTime) -> Option<Moment> {
    Moment::from_timestamp(local.timestamp().as_second(), 0)
}

fn parse(pattern: &str) -> anyhow::Result<Cron> {
    // `NoWildcard` makes `0 2,14 * * *` a job at fixed times: run once when the clocks change.
    let parser = CronParser::builder().year(Year::Disallowed).dom_and_dow(true).sloppy_ranges(true);
    Ok(parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(pattern)?)
}

fn parse_fields(written: &[&str]) -> anyhow::Result<(Cron, Option<String>)> {
    let mut fields: Vec<String> =
        (0..).zip(written).map(|(index, field)| node_cron::shorten_names(field, index)).collect();
    let readings: Option<Vec<Reading>> =
        (0..).zip(&fields).map(|(index, field)| node_cron::read(field, index)).collect();
    let mut cautions = Vec::new();
    for (index, reading) in
        readings.iter().flatten().enumerate().filter(|(_, reading)| reading.reversed)
    {
        // `5-7` is reversed only to node-cron. What crontab cannot read keeps its old meaning.
        let mut alone = ["*"; 6];
        alone[index] = &fields[index];
        if parse(&alone.join(" ")).is_err() {
            fields[index] = list(&reading.values);
            cautions.push(format!(
                "the {} range {} is reversed, and is read as node-cron read it: {}. To wrap round, write two ranges, as in 22-23,0-2",
                FIELDS[index], written[index], fields[index]
            ));
        }
    }
    let cron = parse(&fields.join(" "))?;
    let pattern = &cron.pattern;
    let ours = [
        &pattern.seconds,
        &pattern.minutes,
        &pattern.hours,
        &pattern.days,
        &pattern.months,
        &pattern.days_of_week,
    ];
    for (index, reading) in readings.iter().flatten().enumerate() {
        let (now, before) = (list(&ours[index].values()), list(&reading.values));
        if now != before {
            cautions.push(format!(
                "the {} field {} means {now} here, as in crontab, but node-cron in Deskmate 0.4 read it as {before}. \
                 Write out the list that you mean",
                FIELDS[index], written[index]
            ));
        }
    }
    Ok((cron, Some(cautions.join("; ")).filter(|caution| !caution.is_empty())))
}

fn list<'a>(values: impl IntoIterator<Item = &'a u16>) -> String {
    values.into_iter().map(u16::to_string).collect::<Vec<_>>().join(",")
}

/// Spares a search through three thousand years for the 30th of February.
fn has_a_date(cron: &Cron) -> bool {
    const LONGEST: [u16; 13] = [0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let first_day = cron.pattern.days.values().first().copied().unwrap_or(1);
    let fits = |month: &u16| {
        cron.pattern.days.has_modifiers() || first_day <= LONGEST[usize::from(*month)]
    };
    cron.pattern.months.values().iter().any(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(text: &str) -> Schedule {
        Schedule::try_from(text.to_owned()).unwrap()
    }

    #[track_caller]
    fn check(text: &str, zone: &str, from: &str, expected: &[&str]) {
        let zone = &Zone::try_from(zone.to_owned()).unwrap();
        let (schedule, from) = (schedule(text), from.parse().unwrap());
        let runs: Vec<Moment> =
            std::iter::successors(Some(from), |last| schedule.next_after(*last, zone))
                .skip(1)
                .take(expected.len())
                .collect();
        let shown: Vec<_> = runs
            .iter()
            .map(|run| zone.local(*run).strftime("%a %m-%d %H:%M%:z").to_string())
            .collect();
        assert_eq!(shown, expected, "{text}");
        for run in runs {
            assert_eq!(
                schedule.last_until(run + chrono::TimeDelta::milliseconds(1500), zone),
                Some(run),
                "{text}"
            );
        }
    }

    #[test]
    fn the_hour_holds_across_both_clock_changes() {
        let berlin = "Europe/Berlin";
        check("0 9 * * 1-5", berlin, "2026-10-23T09:00:00+02:00", &["Mon 10-26 09:00+01:00"]);
        check("0 9 * * 1-5", berlin, "2027-03-26T09:00:00+01:00", &["Mon 03-29 09:00+02:00"]);
    }

    #[test]
    fn a_fixed_time_runs_once_when_it_is_repeated_or_skipped() {
        let (berlin, autumn, spring) =
            ("Europe/Berlin", "2026-10-25T00:00:00+02:00", "2027-03-28T00:00:00+01:00");
        check("30 2 * * *", berlin, autumn, &["Sun 10-25 02:30+02:00", "Mon 10-26 02:30+01:00"]);
        check("30 2,14 * * *", berlin, autumn, &["Sun 10-25 02:30+02:00", "Sun 10-25 14:30+01:00"]);
        check("30 2 * * *", berlin, spring, &["Sun 03-28 03:00+02:00", "Mon 03-29 02:30+02:00"]);
        check("0 2,3 * * *", berlin, spring, &["Sun 03-28 03:00+02:00", "Mon 03-29 02:00+02:00"]);
        check(
            "0 * * * *",
            berlin,
            "2026-10-25T01:30:00+02:00",
            &["Sun 10-25 02:00+02:00", "Sun 10-25 02:00+01:00"],
        );
    }

    #[test]
    fn weekdays_count_as_in_crontab() {
        let friday = "2027-01-01T08:00:00Z";
        check("0 9 * * 1-5", "UTC", friday, &["Fri 01-01 09:00+00:00", "Mon 01-04 09:00+00:00"]);
        for sunday in ["0 9 * * 0", "0 9 * * 7", " 0  9 * * Sunday ", "0 0 9 * january SUN"] {
            check(sunday, "UTC", friday, &["Sun 01-03 09:00+00:00"]);
        }
        check("0 9 13 * fri", "UTC", friday, &["Fri 08-13 09:00+00:00"]);
        check("@daily", "UTC", friday, &["Sat 01-02 00:00+00:00"]);
    }

    #[test]
    fn a_schedule_that_node_cron_read_differently_says_so() {
        for (text, words) in [
            (
                "0 0 */10 * *",
                "means 1,11,21,31 here, as in crontab, but node-cron in Deskmate 0.4 read it as 10,20,30",
            ),
            ("0 0 1 */3 *", "read it as 3,6,9,12"),
            ("5-59/15 * * * *", "read it as 15,30,45"),
            ("0/10 * * * *", "means 0,10,20,30,40,50"),
            ("0 9 * * 1-7", "read it as 0,1."),
            ("0 9 * * 5-7", "means 0,5,6"),
            ("0 9 * * sat-sun", "means 0,6"),
            ("0 5-2 * * *", "read as node-cron read it: 2,3,4,5"),
        ] {
            let caution = schedule(text).caution.unwrap_or_default();
            assert!(caution.contains(words), "{text}: {caution}");
        }
        for text in
            ["*/5 */2 * * *", "0 9 1,15 jan-jun monday-friday", "0 9 * * 7", "0 0 L * *", "@hourly"]
        {
            assert_eq!(schedule(text).caution, None, "{text}");
        }
    }

    #[test]
    fn a_schedule_that_cannot_run_is_refused() {
        for text in [
            "",
            "* * * *",
            "0 0 0 * * * 2030",
            "61 * * * *",
            "*/0 * * * *",
            "0 0 30 2 *",
            "@reboot",
            "é * * * ü",
        ] {
            assert!(Schedule::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_causes_a_panic(text in r"(\* ){4}[0-9*/,L#?-]{1,6}|[0-9*/,-]{1,4} \* [0-9*/,LW-]{1,4} \* \*") {
            if let Ok(schedule) = Schedule::try_from(text) {
                assert!(!schedule.in_words().is_empty());
            }
        }
    }
}
