//! The figures that a carrier keeps for the watchdog and the metrics.
//!
//! Only the carrier writes them, so each costs a plain store. Readers take them as
//! hints, and nothing is ordered by them.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::Carrier;
use crate::thread::{BlockerKind, Kind, RecordRef};

#[derive(Default)]
pub(super) struct Gauge(AtomicU64);

impl Gauge {
    #[inline]
    pub(super) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(super) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline]
    pub(super) fn add(&self, amount: u64) {
        self.set(self.get() + amount);
    }
}

#[derive(Default)]
pub(super) struct Gauges {
    mounts: Gauge,
    mounted: MountedSlot,
    pub(super) chains_set_aside: Gauge,
    pub(super) parks: Gauge,
    pub(super) steals: Gauge,
    pub(super) migrants_queued: Gauge,
    pub(super) migrants_taken: Gauge,
    pub(super) bytes_frozen: Gauge,
    pub(super) bytes_thawed: Gauge,
    delay_samples: Gauge,
    delay_nanos: Gauge,
    longest_delay_nanos: Gauge,
}

/// The mounted thread's slot among the residents.
struct MountedSlot(AtomicU32);

const NO_SLOT: u32 = u32::MAX;

impl Default for MountedSlot {
    fn default() -> Self {
        Self(AtomicU32::new(NO_SLOT))
    }
}

/// One unbroken stay of a thread on a carrier: `mounts` in the high half, and `mounted` in
/// the low. A reader that catches the two out of step sees a stay that ends at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mount(pub(crate) u64);

impl Gauges {
    /// How many times the carrier has mounted a thread. It [paces](super::pace) itself by this.
    #[inline]
    pub(super) fn mounts(&self) -> u64 {
        self.mounts.get()
    }

    #[inline]
    pub(super) fn note_mount(&self, slot: u32) {
        self.mounted.0.store(slot, Relaxed);
        self.mounts.add(1);
    }

    /// Needed only when the thread has ended, or no other mount follows at once.
    #[inline]
    pub(super) fn note_unmount(&self) {
        self.mounted.0.store(NO_SLOT, Relaxed);
    }

    pub(super) fn note_delay(&self, delay: Duration) {
        let nanos = delay.as_nanos() as u64;
        self.delay_samples.add(1);
        self.delay_nanos.add(nanos);
        self.longest_delay_nanos
            .set(nanos.max(self.longest_delay_nanos.get()));
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) parks: u64,
    pub(crate) steals: u64,
    pub(super) migrants_queued: u64,
    pub(super) migrants_taken: u64,
    pub(crate) bytes_frozen: u64,
    pub(crate) bytes_thawed: u64,
    pub(crate) delay_samples: u64,
    pub(crate) delay_nanos: u64,
    pub(crate) longest_delay_nanos: u64,
}

impl Totals {
    pub(super) fn add(&mut self, gauges: &Gauges) {
        self.parks += gauges.parks.get();
        self.steals += gauges.steals.get();
        self.migrants_queued += gauges.migrants_queued.get();
        self.migrants_taken += gauges.migrants_taken.get();
        self.bytes_frozen += gauges.bytes_frozen.get();
        self.bytes_thawed += gauges.bytes_thawed.get();
        self.delay_samples += gauges.delay_samples.get();
        self.delay_nanos += gauges.delay_nanos.get();
        self.longest_delay_nanos = self
            .longest_delay_nanos
            .max(gauges.longest_delay_nanos.get());
    }
}

impl Carrier {
    pub(crate) fn mount(&self) -> Option<Mount> {
        let slot = self.activity.gauges.mounted.0.load(Relaxed);
        (slot != NO_SLOT).then(|| Mount(self.mounts() << 32 | u64::from(slot)))
    }

    pub(crate) fn mounts(&self) -> u64 {
        self.activity.gauges.mounts()
    }

    /// The thread of `mount`, if that mount has not ended.
    pub(crate) fn mounted(&self, mount: Mount) -> Option<RecordRef> {
        let residents = self.activity.residents.lock();
        let record = residents.get(mount.0 as u32 as usize);
        record.filter(|_| self.mount() == Some(mount)).cloned()
    }

    pub(crate) fn mounted_now(&self) -> Option<RecordRef> {
        self.mounted(self.mount()?)
    }

    pub(crate) fn residents(&self) -> usize {
        self.activity.residents.count()
    }

    /// How many residents are waiting for their turn. Its queues are private, and keeping a
    /// count would slow every switch, so this looks at each resident.
    pub(crate) fn ready(&self) -> usize {
        let mounted = self.mounted_now();
        let mut ready = self.activity.gauges.chains_set_aside.get() as usize;
        self.for_each_resident(|record| {
            let waits_elsewhere = record.state.is_parked()
                || record.latest_wait().0.kind == BlockerKind::Lend
                || record.birth.kind == Kind::Migrating;
            ready += usize::from(!waits_elsewhere && Some(record) != mounted.as_ref());
        });
        ready
    }
}
