//! Listens to one channel, for ever. It never waits for a turn, and recovers from any fault alone.

use std::sync::Arc;
use std::time::Duration;

use deskmate_protocol::Timestamp;
use deskmate_system::Backoff;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::backlog::{self, Stage};
use crate::hub::{Hub, LineState};
use crate::records::Collection;
use crate::retry::delay_after;
use crate::{Arrival, Batch, Channel, ChannelError, ChannelResult, commands, router};

const POLL_WAIT: Duration = Duration::from_secs(20);

/// Long enough for a rival poller to cut in again, so that its pauses do not look like recovery.
const CONTESTED_WAIT: Duration = Duration::from_secs(10);

/// A shorter outage, as while Wi-Fi returns after sleep, is not worth reporting.
const OUTAGE: Duration = Duration::from_secs(8);

const CLOCK_TICK: Duration = Duration::from_secs(5);

pub const CURSORS: Collection<String> = Collection::new("cursors");

/// [`Listener::received_until`] by platform, so that a press during a quick restart is not late.
const POLL_TIMES: Collection<Timestamp> = Collection::new("poll times");

struct Listener {
    hub: Arc<Hub>,
    channel: Arc<dyn Channel>,
    bot: Option<String>,
    cursor: Option<String>,
    /// The platform's time up to which everything has been received. Whatever arrives next is newer.
    received_until: Timestamp,
    /// Zero while health is in doubt, so that the next poll settles it at once.
    wait: Duration,
    failing_since: Option<Instant>,
    backoff: Backoff,
}

pub async fn listen(hub: Arc<Hub>, channel: Arc<dyn Channel>, stop: CancellationToken) {
    let cursor = CURSORS.get(&hub, channel.platform()).await.unwrap_or_default();
    let stored_time = POLL_TIMES.get(&hub, channel.platform()).await.unwrap_or_default();
    let received_until = stored_time.unwrap_or(Timestamp(0));
    let (wait, backoff) = (Duration::ZERO, Backoff::default());
    let mut listener = Listener {
        hub,
        channel,
        bot: None,
        cursor,
        received_until,
        wait,
        failing_since: None,
        backoff,
    };
    loop {
        let received = tokio::select! {
            biased;
            () = stop.cancelled() => return listener.save_poll_time().await,
            received = listener.receive() => received,
            () = woken_from_sleep(Timestamp::now) => {
                listener.channel.disconnect();
                listener.wait = Duration::ZERO;
                continue;
            }
        };
        match received {
            Ok(batch) => listener.take(batch).await,
            Err(error) => drop(stop.run_until_cancelled(listener.back_off(error)).await),
        }
    }
}

impl Listener {
    async fn receive(&mut self) -> ChannelResult<Batch> {
        if self.bot.is_none() {
            self.bot = Some(self.channel.connect(&commands::menu()).await?);
        }
        self.channel.receive(self.cursor.as_deref(), self.wait).await
    }

    async fn take(&mut self, batch: Batch) {
        (self.wait, self.failing_since, self.backoff) = (POLL_WAIT, None, Backoff::default());
        self.publish(LineState::Up(self.bot.clone().unwrap_or_default()));
        let polled_at = self.channel.get_time();
        backlog::route_recovered(&self.hub, self.channel.platform()).await;
        let keys: Vec<String> = batch.arrivals.iter().map(|_| self.hub.keys.next()).collect();
        // Messages are stored, then the cursor, and only then does anything run. Wherever a crash
        // falls, the next start finds each message in exactly one place.
        if let Some(cursor) = batch.cursor {
            let stage = Stage::Received { after: self.cursor.take() };
            for (key, arrival) in keys.iter().zip(&batch.arrivals) {
                if let Arrival::Message(message) = arrival
                    && self.hub.standing(&message.sender).is_some()
                {
                    let _ = backlog::hold(&self.hub, key, message, stage.clone()).await;
                }
            }
            CURSORS.put(&self.hub, self.channel.platform(), &cursor).await;
            self.cursor = Some(cursor);
        }
        for (key, arrival) in keys.iter().zip(batch.arrivals) {
            if let Arrival::Message(message) = &arrival {
                self.received_until = self.received_until.max(message.sent_at);
            }
            router::route(&self.hub, key, arrival, self.received_until).await;
        }
        if keys.is_empty() || !backlog::is_late(self.received_until, polled_at) {
            self.received_until = polled_at;
        } else {
            // A batch has a maximum size, so more late arrivals may follow until one is empty.
            self.wait = Duration::ZERO;
        }
        if !keys.is_empty() {
            self.save_poll_time().await;
        }
    }

    /// Skipped after empty polls, so that an idle bot never writes. An older time only asks more.
    async fn save_poll_time(&self) {
        POLL_TIMES.put(&self.hub, self.channel.platform(), &self.received_until).await;
    }

    async fn back_off(&mut self, error: ChannelError) {
        tracing::debug!("A poll failed. {error}");
        let failing_for = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        let delay = delay_after(&error, &mut self.backoff);
        let contested = matches!(error, ChannelError::Contested { .. });
        self.wait = if contested { CONTESTED_WAIT } else { Duration::ZERO };
        if contested || failing_for + delay >= OUTAGE {
            self.publish(LineState::Down(error));
        }
        sleep(delay).await;
    }

    fn publish(&self, state: LineState) {
        self.hub.lines.send_if_modified(|lines| {
            let line = lines.get_mut(self.channel.platform());
            let stale = line
                .filter(|line| Arc::ptr_eq(&line.channel, &self.channel) && line.state != state);
            stale.map(|line| line.state = state).is_some()
        });
    }
}

/// Timers stand still while the computer sleeps, and the wall clock does not.
async fn woken_from_sleep(wall_clock: impl Fn() -> Timestamp) {
    loop {
        let before = wall_clock();
        sleep(CLOCK_TICK).await;
        if wall_clock().since(before) > CLOCK_TICK * 2 {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_jump_of_the_wall_clock_is_noticed_within_a_tick() {
        let start = Instant::now();
        let asleep_at = Duration::from_secs(62);
        let wall_clock = || {
            let slept = if start.elapsed() > asleep_at { 3_600_000 } else { 0 };
            Timestamp(slept).after(start.elapsed())
        };
        woken_from_sleep(wall_clock).await;
        assert!((asleep_at..asleep_at + CLOCK_TICK).contains(&start.elapsed()));
    }
}
