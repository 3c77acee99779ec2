//! Signs of life on a terminal. Nothing is drawn on a file or a pipe.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

/// Shows `activity` and the time that it has taken, until it is dropped.
#[must_use]
pub fn spinner(activity: &'static str) -> ProgressBar {
    let spinner = styled(ProgressBar::new_spinner(), "{spinner} {msg} {elapsed}").with_message(activity);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(200));
    }
    spinner
}

/// A bar that counts milliseconds. It has no thread of its own to disturb a measurement.
pub fn countdown(length: Duration) -> ProgressBar {
    styled(ProgressBar::new(length.as_millis() as u64), "timing {wide_bar} {eta}")
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
