//! Moves frames to a new address, with the help of pointer maps.

use super::given::{Maps, Pinned, Slot, WORD};

/// Adjusts `words`, which were at the address `from`, to work at the address `to`.
pub fn relocate(words: &mut [usize], from: usize, to: usize, maps: &Maps) -> Result<(), Pinned> {
    // HOLE: walk the frames, and adjust what points into them
    let old = from..from + words.len() * WORD;
    // Decide everything before changing anything: a later frame may be pinned, and a
    // derived pointer goes by where its base used to point.
    let mut moving = Vec::new();
    let mut frame = 0;
    while let Some(&code) = words.get(frame) {
        let slots = maps.get(&code).ok_or(Pinned { code })?;
        let first = frame + 1;
        for (index, slot) in slots.iter().enumerate() {
            let base = match *slot {
                Slot::Number => continue,
                Slot::Pointer => index,
                Slot::Derived { base } => base,
            };
            if old.contains(&words[first + base]) {
                moving.push(first + index);
            }
        }
        frame = first + slots.len();
    }
    for at in moving {
        words[at] = words[at].wrapping_add(to.wrapping_sub(from));
    }
    Ok(())
    // END
}
