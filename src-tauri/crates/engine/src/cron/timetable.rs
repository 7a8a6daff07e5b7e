//! Decides what is due and what was missed. It reads no clock, and claims each time on disk before
//! it hands that time out.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use chrono::TimeDelta;
use deskmate_protocol::RunResult;

use super::ledger::Ledger;
use super::schedule::Moment;
use super::{CronJob, WhenMissed, Zone};

/// A busy machine can be this late without having slept.
const GRACE: TimeDelta = TimeDelta::seconds(10);
/// After the clock is set back by up to this much, no job repeats a time.
const SMALL_CLOCK_STEP: TimeDelta = TimeDelta::minutes(5);
/// After the clock is set back by more than this, every job follows the new time.
const LARGE_CLOCK_STEP: TimeDelta = TimeDelta::hours(3);
const MAX_COUNTED: usize = 100;
const TIME_FORMAT: &str = "%a %-d %b %H:%M";

pub struct Timetable {
    pub slots: Vec<Slot>,
    /// The missed times that were still awaiting an answer when it was planned.
    pub unanswered: Vec<(Arc<CronJob>, Moment)>,
    /// One line for each job that repeats scheduled times because the clock was set back.
    pub clock_warnings: Vec<String>,
}

pub struct Slot {
    pub job: Arc<CronJob>,
    zone: Zone,
    due: Option<Moment>,
}

pub struct Due {
    pub job: Arc<CronJob>,
    pub step: Step,
    /// Says what was missed and what follows from that.
    pub missed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Run,
    /// About the run at this time.
    Ask(Moment),
    Skip,
}

/// What the timetable must know of the world.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: Moment,
    /// Anything due before this fell into downtime or a pause.
    pub attending_since: Moment,
    pub may_ask: bool,
}

impl Timetable {
    pub fn plan<'a>(
        ledger: &Ledger,
        jobs: impl Iterator<Item = &'a Arc<CronJob>>,
        machine: &Zone,
        now: Moment,
    ) -> rusqlite::Result<Self> {
        let mut states = ledger.states()?;
        let mut timetable =
            Self { slots: Vec::new(), unanswered: Vec::new(), clock_warnings: Vec::new() };
        for job in jobs.filter(|job| job.enabled) {
            if states.get(&job.name).is_some_and(|state| state.paused) {
                continue;
            }
            let mut state = states.remove(&job.name).unwrap_or_default();
            let schedule =
                format!("{} {}", job.schedule.text, job.timezone.as_ref().map_or("", Zone::name));
            let zone = job.zone(machine);
            let is_new = state.schedule.as_ref() != Some(&schedule);
            if is_new || !is_claim_valid(ledger, job, zone, state.claimed_until, now)? {
                if !is_new
                    && job
                        .schedule
                        .next_after(now, zone)
                        .is_some_and(|next| next <= state.claimed_until)
                {
                    timetable.clock_warnings.push(format!(
                        "{} had reached {}. It now follows the current time.",
                        job.name,
                        zone.local(state.claimed_until).strftime(TIME_FORMAT)
                    ));
                }
                ledger.restart(&job.name, Some(&schedule), now)?;
                (state.claimed_until, state.unanswered) = (now, None);
            }
            timetable.slots.push(Slot {
                job: job.clone(),
                zone: zone.clone(),
                due: job.schedule.next_after(state.claimed_until, zone),
            });
            timetable.unanswered.extend(state.unanswered.map(|missed| (job.clone(), missed)));
        }
        for (name, _) in states.iter().filter(|(_, state)| state.schedule.is_some()) {
            ledger.restart(name, None, now)?;
        }
        Ok(timetable)
    }

    pub fn next_due(&self) -> Option<Moment> {
        self.slots.iter().filter_map(|slot| slot.due).min()
    }

    pub fn claim_due(&mut self, ledger: &Ledger, clock: Clock) -> rusqlite::Result<Vec<Due>> {
        let mut claimed = Vec::new();
        for slot in &mut self.slots {
            let Some(first) = slot.due.filter(|due| *due <= clock.now) else { continue };
            let latest =
                slot.job.schedule.last_until(clock.now, &slot.zone).unwrap_or(first).max(first);
            slot.due = slot.job.schedule.next_after(clock.now, &slot.zone);
            if ledger.claim(&slot.job.name, latest)? {
                claimed.push(slot.settle(ledger, first, latest, clock)?);
            }
        }
        Ok(claimed)
    }
}

/// Whether the job still waits for `claimed_until`, which is after `now` if the clock was set back.
fn is_claim_valid(
    ledger: &Ledger,
    job: &CronJob,
    zone: &Zone,
    claimed_until: Moment,
    now: Moment,
) -> rusqlite::Result<bool> {
    let step = claimed_until - now;
    if step <= SMALL_CLOCK_STEP || step > LARGE_CLOCK_STEP {
        return Ok(step <= SMALL_CLOCK_STEP);
    }
    // An interval job gives up at most one run. A time that never ran is not a repeat.
    let skips_one_run = job.schedule.next_after(now, zone) == Some(claimed_until);
    Ok((job.schedule.is_fixed_time() || skips_one_run)
        && ledger.has_run_between(&job.name, now, claimed_until + LARGE_CLOCK_STEP)?)
}

impl Slot {
    /// However many times have passed from `first` to `latest`, the job runs at most once.
    fn settle(
        &self,
        ledger: &Ledger,
        first: Moment,
        latest: Moment,
        clock: Clock,
    ) -> rusqlite::Result<Due> {
        let job = self.job.clone();
        let on_time = |due: Moment| due >= clock.attending_since && clock.now - due <= GRACE;
        if on_time(first) {
            return Ok(Due { job, step: Step::Run, missed: None });
        }
        let too_late = (clock.now - latest).as_seconds_f64() > job.max_late_hours * 3600.0;
        // A clock that was behind and is now right makes a time that has run look missed.
        let has_run = ledger.has_run_between(&job.name, latest, clock.now)?;
        let (step, consequence) = match job.missed {
            _ if on_time(latest) => (Step::Run, "Its next run is due now."),
            WhenMissed::Run if !too_late && !has_run => (Step::Run, "It runs once now."),
            WhenMissed::Run | WhenMissed::Ask if clock.may_ask => {
                (Step::Ask(latest), "You decide whether it runs now.")
            }
            WhenMissed::Run | WhenMissed::Ask | WhenMissed::Skip => {
                (Step::Skip, "It waits for its next time.")
            }
        };
        let times =
            std::iter::successors(Some(first), |time| job.schedule.next_after(*time, &self.zone));
        let since = self.zone.local(first).strftime(TIME_FORMAT);
        let what = match times
            .take_while(|time| *time <= latest && !on_time(*time))
            .take(MAX_COUNTED)
            .count()
        {
            1 => format!("its run on {since}"),
            MAX_COUNTED => format!("{MAX_COUNTED} or more runs since {since}"),
            count => format!("{count} runs since {since}"),
        };
        let missed = format!("{} missed {what}. {consequence}", job.name);
        ledger.add_run(&job.name, first, RunResult::Missed, &missed)?;
        if let Step::Ask(time) = step {
            ledger.set_unanswered(&job.name, Some(time))?;
        }
        Ok(Due { job, step, missed: Some(missed) })
    }
}
