//! The engine's time and its one timer.
//!
//! A process that was frozen (SIGSTOP, a laptop's sleep) wakes with every deadline past, though no worker had a chance
//! to meet one. So while there is a deadline the timer ticks, and the time by which a tick is grossly late is left out.

use super::Effect;
use super::context::Context;
use crate::types::Millis;
use crate::types::settings::Settings;

#[derive(Default)]
pub(super) struct Clock {
    /// When the host's timer fires, in the engine's time.
    timer: Option<Millis>,
}

/// Short against every time-out, so that the part of a freeze that goes unnoticed ends none.
fn tick(settings: &Settings) -> Millis {
    let timeouts = [settings.worker_timeout_ms, settings.stall_timeout_ms, settings.outage_timeout_ms];
    timeouts.iter().fold(1_000, |tick, timeout| tick.min(timeout.0 / 8)).max(100)
}

impl Clock {
    /// The host's time is the wall clock's, which may also be set back.
    pub fn advance(&mut self, cx: &mut Context, host_now: Millis) {
        let passed = host_now.saturating_sub(std::mem::replace(&mut cx.host_now, host_now));
        let late = self.timer.map_or(0, |due| passed.saturating_sub(due.saturating_sub(cx.now)));
        let is_frozen = late > 2 * tick(&cx.settings);
        if is_frozen {
            log::debug!("the process stood still for {late} ms, which count against no time-out");
        }
        cx.now += if is_frozen { passed - late } else { passed };
    }

    pub fn fired(&mut self) {
        self.timer = None;
    }

    /// A timer that fires early costs one idle pass, so it is only ever moved forward, or cleared.
    pub fn schedule(&mut self, cx: &mut Context, deadline: Option<Millis>) {
        let at = deadline.map(|at| at.clamp(cx.now + 1, cx.now + tick(&cx.settings)));
        let is_sooner = at.zip(self.timer).is_none_or(|(at, timer)| at < timer);
        if at != self.timer && is_sooner {
            self.timer = at;
            cx.emit(Effect::SetTimer { at: at.map(|at| at - cx.now + cx.host_now) });
        }
    }
}
