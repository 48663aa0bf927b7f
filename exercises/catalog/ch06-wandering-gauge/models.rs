use std::cell::Cell;

use super::exercise::Gauge;
use super::sync::Arc;
use super::{model, thread};

#[test]
fn a_migrant_ends_while_its_old_carrier_serves_another() {
    model(|| {
        let (gauge, carrier) = (Arc::new(Gauge::new(2)), Cell::new(0));
        let theirs = gauge.clone();
        // Carrier 0 is free for another request only once the migrant has left it.
        let migrate = || {
            carrier.set(1);
            thread::spawn_named("carrier 0", move || theirs.track(|| 0, || ()))
        };
        gauge.track(|| carrier.get(), migrate).join().unwrap();
        let counts = [gauge.began_on(0), gauge.began_on(1)];
        assert_eq!(counts, [0, 0], "both requests have ended");
    });
}
