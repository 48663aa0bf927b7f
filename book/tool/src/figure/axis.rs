//! A plot's axis: a range that ends on round numbers, and the ticks on it.

use anyhow::{Result, ensure};

const MOST_INTERVALS: f64 = 6.0;

pub(super) struct Axis {
    is_log: bool,
    pub(super) ticks: Vec<f64>,
}

impl Axis {
    /// An axis that covers `values`. A linear one always includes zero.
    pub(super) fn fit(values: impl Iterator<Item = f64>, is_log: bool) -> Result<Self> {
        let extremes = (f64::INFINITY, f64::NEG_INFINITY);
        let (low, high) = values.fold(extremes, |(low, high), v| (low.min(v), high.max(v)));
        let (first, last, step) = if is_log {
            ensure!(low > 0.0, "a log axis cannot show {low}");
            let first = low.log10().floor();
            let last = high.log10().ceil().max(first + 1.0);
            (first, last, ((last - first) / MOST_INTERVALS).ceil())
        } else {
            let (low, high) = (low.min(0.0), high.max(0.0));
            let span = if high > low { high - low } else { 1.0 };
            let least = span / MOST_INTERVALS;
            let unit = 10_f64.powf(least.log10().floor());
            let step = [1.0, 2.0, 5.0]
                .into_iter()
                .map(|n| n * unit)
                .find(|&step| step >= least);
            let step = step.unwrap_or(10.0 * unit);
            ((low / step).floor() * step, low + span, step)
        };
        let intervals = ((last - first) / step - 1e-9).ceil() as u32;
        let ticks = (0..=intervals).map(|n| first + f64::from(n) * step);
        let ticks = ticks
            .map(|tick| if is_log { 10_f64.powf(tick) } else { tick })
            .collect();
        Ok(Self { is_log, ticks })
    }

    /// Where `value` falls, if the axis runs from `start` to `end`.
    pub(super) fn place(&self, value: f64, start: f64, end: f64) -> f64 {
        let scale = |value: f64| if self.is_log { value.log10() } else { value };
        let (low, high) = (
            scale(self.ticks[0]),
            scale(self.ticks[self.ticks.len() - 1]),
        );
        start + (end - start) * (scale(value) - low) / (high - low)
    }
}

/// A number to three significant digits, such as `0.25`, `1200` or `32.8k`.
pub(super) fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match rounded.abs() {
        1e9.. => format!("{}G", rounded / 1e9),
        1e6.. => format!("{}M", rounded / 1e6),
        1e4.. => format!("{}k", rounded / 1e3),
        _ => rounded.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(values: &[f64], is_log: bool) -> String {
        let axis = Axis::fit(values.iter().copied(), is_log).unwrap();
        axis.ticks
            .into_iter()
            .map(short)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_data() {
        assert_eq!(ticks(&[3.0, 87.0], false), "0 20 40 60 80 100");
        assert_eq!(ticks(&[0.3], false), "0 0.05 0.1 0.15 0.2 0.25 0.3");
        assert_eq!(ticks(&[-3.0, 4.0], false), "-4 -2 0 2 4");
        assert_eq!(ticks(&[0.0], false), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(ticks(&[53.0, 32_754.0], true), "10 100 1000 10k 100k");
        assert_eq!(ticks(&[10.0], true), "10 100");
    }

    #[test]
    fn a_log_axis_refuses_zero() {
        assert!(Axis::fit([0.0, 5.0].into_iter(), true).is_err());
    }
}
