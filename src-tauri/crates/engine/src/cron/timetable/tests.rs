use serde_json::{Value, json};

use super::*;
use crate::store::Store;

/// One job, over a real database, in January 2027. The 1st is a Friday.
struct Bench {
    store: Store,
    jobs: Vec<Arc<CronJob>>,
    _folder: tempfile::TempDir,
}

struct Scheduler<'a> {
    store: &'a Store,
    timetable: Timetable,
    started: Moment,
}

fn at(day_and_time: &str) -> Moment {
    format!("2027-01-{day_and_time}Z").parse().unwrap()
}

impl Bench {
    fn new(fields: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut bench = Self {
            store: Store::open(&folder.path().join("db")).unwrap(),
            jobs: Vec::new(),
            _folder: folder,
        };
        bench.define(fields);
        bench
    }

    fn define(&mut self, mut fields: Value) {
        (fields["name"], fields["action"]) =
            (json!("job"), json!({"type": "command", "command": "true"}));
        self.jobs = vec![Arc::new(serde_json::from_value(fields).unwrap())];
    }

    fn start(&self, time: &str) -> Scheduler<'_> {
        let timetable = self.store.write_ledger(|ledger| {
            Timetable::plan(
                ledger,
                self.jobs.iter(),
                &Zone::try_from("UTC".to_owned()).unwrap(),
                at(time),
            )
        });
        Scheduler { store: &self.store, timetable: timetable.unwrap(), started: at(time) }
    }

    fn history(&self) -> Vec<String> {
        Ledger(&self.store.lock())
            .runs("job", 100)
            .unwrap()
            .into_iter()
            .map(|run| run.output)
            .collect()
    }
}

impl Scheduler<'_> {
    fn wake(&mut self, time: &str) -> Vec<Step> {
        let clock = Clock { now: at(time), attending_since: self.started, may_ask: true };
        let due = self.store.write_ledger(|ledger| self.timetable.claim_due(ledger, clock));
        let steps: Vec<Step> = due.unwrap().iter().map(|due| due.step).collect();
        if steps == [Step::Run] {
            Ledger(&self.store.lock())
                .add_run("job", clock.now, RunResult::Succeeded, "ran")
                .unwrap();
        }
        steps
    }
}

#[test]
fn a_time_runs_once_and_never_early_even_if_the_clock_goes_back() {
    let bench = Bench::new(json!({"schedule": "0 4 * * *"}));
    let mut scheduler = bench.start("01T03:00:00");
    assert_eq!(scheduler.wake("01T03:59:59.999"), []);
    assert_eq!(scheduler.wake("01T04:00:00.001"), [Step::Run]);
    assert_eq!(scheduler.wake("01T04:00:00.500"), []);
    assert_eq!(bench.start("01T03:30:00").wake("01T04:00:00"), []);
    assert_eq!(bench.history(), ["ran"]);
}

#[test]
fn two_schedulers_cannot_both_claim_a_time() {
    let bench = Bench::new(json!({"schedule": "0 4 * * *"}));
    let (mut tray, mut serve) = (bench.start("01T03:00:00"), bench.start("01T03:00:00"));
    assert_eq!([tray.wake("01T04:00:00"), serve.wake("01T04:00:00")], [vec![Step::Run], vec![]]);
}

#[test]
fn three_runs_slept_through_are_recorded_and_caught_up_at_most_once() {
    for (missed, step) in
        [("run", Step::Run), ("skip", Step::Skip), ("ask", Step::Ask(at("04T04:00:00")))]
    {
        let bench = Bench::new(json!({"schedule": "0 4 * * *", "missed": missed}));
        let mut scheduler = bench.start("01T23:00:00");
        assert_eq!(scheduler.wake("04T08:00:00"), [step]);
        assert_eq!(scheduler.wake("04T08:00:05"), []);
        let mut history = bench.history();
        history.retain(|output| output != "ran");
        assert!(
            matches!(&history[..], [only] if only.contains("missed 3 runs since Sat 2 Jan 04:00"))
        );
        assert_eq!(scheduler.wake("05T04:00:00"), [Step::Run]);
    }
}

#[test]
fn a_friday_job_does_not_run_on_sunday_unasked() {
    let friday = Step::Ask(at("01T16:00:00"));
    for (fields, step) in [
        (json!({"schedule": "0 16 * * 5"}), friday),
        (json!({"schedule": "0 16 * * 5", "missed": "run"}), friday),
        (json!({"schedule": "0 16 * * 5", "missed": "run", "maxLateHours": 48}), Step::Run),
    ] {
        assert_eq!(Bench::new(fields).start("01T12:00:00").wake("03T10:00:00"), [step]);
    }
}

#[test]
fn a_question_outlives_a_restart_but_not_the_next_run() {
    let bench = Bench::new(json!({"schedule": "0 4 * * *"}));
    bench.start("01T03:00:00");
    assert_eq!(bench.start("01T04:00:03").wake("01T04:00:03"), [Step::Ask(at("01T04:00:00"))]);
    let mut scheduler = bench.start("01T09:00:00");
    assert_eq!(scheduler.timetable.unanswered.len(), 1);
    assert_eq!(scheduler.wake("02T04:00:00"), [Step::Run]);
    assert!(bench.start("02T09:00:00").timetable.unanswered.is_empty());
}

#[test]
fn a_job_misses_nothing_from_before_it_was_scheduled() {
    let mut bench = Bench::new(json!({"schedule": "0 4 * * *"}));
    assert_eq!(bench.start("01T05:00:00").wake("01T05:00:00"), []);
    bench.define(json!({"schedule": "0 6 * * *"}));
    assert_eq!(bench.start("01T07:00:00").wake("01T07:00:00"), []);
    bench.store.write_ledger(|ledger| ledger.set_paused("job", true)).unwrap();
    assert_eq!(bench.start("01T08:00:00").timetable.next_due(), None);
    bench.store.write_ledger(|ledger| ledger.set_paused("job", false)).unwrap();
    assert_eq!(bench.start("05T08:00:00").timetable.next_due(), Some(at("06T06:00:00")));
}

#[test]
fn a_clock_that_was_far_ahead_does_not_silence_a_job() {
    let bench = Bench::new(json!({"schedule": "0 4 * * *"}));
    bench.start("30T00:00:00");
    assert_eq!(bench.start("01T03:00:00").wake("01T04:00:00"), [Step::Run]);
}

#[test]
fn a_clock_set_back_neither_silences_a_job_nor_repeats_a_recent_run() {
    // Each job last ran on the 30th at 10:00.
    for (schedule, new_time, expected_next_run) in [
        ("* * * * *", "30T09:57:00", "30T10:01:00"),
        ("* * * * *", "30T09:50:00", "30T09:51:00"),
        ("* * * * *", "29T14:00:00", "29T14:01:00"),
        ("0 * * * *", "30T09:30:00", "30T11:00:00"),
        ("0 * * * *", "30T08:30:00", "30T09:00:00"),
        ("0 10 * * *", "30T07:30:00", "31T10:00:00"),
        ("0 9,10 * * *", "30T08:30:00", "31T09:00:00"),
        ("0 10 * * *", "29T14:00:00", "30T10:00:00"),
        ("0 10 * * *", "01T09:00:00", "01T10:00:00"),
    ] {
        let bench = Bench::new(json!({"schedule": schedule}));
        assert_eq!(bench.start("30T09:59:30").wake("30T10:00:00"), [Step::Run]);
        let timetable = bench.start(new_time).timetable;
        assert_eq!(timetable.next_due(), Some(at(expected_next_run)), "{schedule} at {new_time}");
        let repeats_a_time = at(expected_next_run) <= at("30T10:00:00");
        assert_eq!(timetable.clock_warnings.len(), usize::from(repeats_a_time));
        assert_eq!(bench.start(new_time).wake(expected_next_run), [Step::Run]);
    }
}

#[test]
fn a_time_that_passed_without_a_run_while_the_clock_was_ahead_still_runs() {
    let added_later = Bench::new(json!({"schedule": "0 10 * * *"}));
    added_later.start("01T11:00:00");
    let missed = Bench::new(json!({"schedule": "0 10 * * *"}));
    assert_eq!(missed.start("01T09:00:00").wake("01T11:00:00"), [Step::Ask(at("01T10:00:00"))]);
    for bench in [added_later, missed] {
        let mut scheduler = bench.start("01T09:05:00");
        assert!(scheduler.timetable.unanswered.is_empty());
        assert_eq!(scheduler.wake("01T10:00:00"), [Step::Run]);
    }
}

#[test]
fn correcting_a_clock_that_was_behind_does_not_repeat_a_run_without_approval() {
    let bench = Bench::new(json!({"schedule": "0 4 * * *", "missed": "run"}));
    assert_eq!(bench.start("30T03:00:00").wake("30T04:00:00"), [Step::Run]);
    assert_eq!(bench.start("01T00:00:00").wake("30T08:00:00"), [Step::Ask(at("30T04:00:00"))]);
}

#[test]
fn history_is_bounded() {
    let bench = Bench::new(json!({"schedule": "0 4 * * *", "missed": "skip"}));
    let mut scheduler = bench.start("01T00:00:00");
    (1..=25).for_each(|day| drop(scheduler.wake(&format!("{day:02}T12:00:00"))));
    assert_eq!(bench.history().len(), 20);
    assert!(bench.history()[0].contains("25 Jan"));
}
