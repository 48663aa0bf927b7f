//! [`FrozenFrames`]: a copy of a compact thread's frames on the heap.
//!
//! The threads of a run stack all begin in the same functions, at the same addresses. So their
//! outermost frames are mostly the same words: return addresses, and pointers into the stack. A
//! run stack keeps one [`Sample`] of those, and a thread keeps only how its words differ from them.
//! Pointers into one object all differ by the same amount, so a run of equal differences is kept once.
//!
//! ```text
//! on the stack   | inner frames ...  | the 64 outermost words | top
//! frozen         | inner frames ...  | differences | which words differ | which begin a run |
//! ```

const OUTER_WORDS: usize = u64::BITS as usize;

/// The outermost words of the first thread that was frozen, from the top down.
#[derive(Default)]
pub(super) struct Sample(Option<Box<[u64; OUTER_WORDS]>>);

#[derive(Default)]
pub(super) struct FrozenFrames(Box<[u64]>);

impl FrozenFrames {
    /// Replaces the copy with one of `live`, which ends at the top of the stack.
    pub(super) fn freeze(&mut self, live: &[u64], sample: &mut Sample) {
        let (inner, outer) = live.split_at(live.len().saturating_sub(OUTER_WORDS));
        let sample = sample.0.get_or_insert_with(|| {
            let mut outer = outer.iter().rev().copied();
            Box::new(std::array::from_fn(|_| outer.next().unwrap_or(0)))
        });
        let (mut differences, mut count, mut latest) = ([0; OUTER_WORDS + 2], 0, 0);
        let mut differing = 0;
        let words = outer.iter().rev().zip(&**sample);
        for (index, (word, usual)) in words.enumerate() {
            differing |= u64::from(word != usual) << index;
        }
        let mut firsts = 0;
        for index in set_bits(differing) {
            let difference = outer[outer.len() - 1 - index].wrapping_sub(sample[index]);
            differences[count] = difference;
            count += usize::from(difference != latest);
            firsts |= u64::from(difference != latest) << index;
            latest = difference;
        }
        (differences[count], differences[count + 1]) = (differing, firsts);

        let parts = [inner, &differences[..count + 2]];
        if self.0.len() == inner.len() + count + 2 {
            self.0[..inner.len()].copy_from_slice(parts[0]);
            self.0[inner.len()..].copy_from_slice(parts[1]);
        } else {
            self.0 = parts.concat().into();
        }
    }

    /// Writes the frames to the end of `stack`. Below short ones, it also writes to dead words.
    pub(super) fn thaw(&self, stack: &mut [u64], sample: &Sample) {
        let ([words @ .., differing, firsts], Some(sample)) = (&*self.0, &sample.0) else {
            unreachable!("it has been frozen");
        };
        let (inner, differences) = words.split_at(words.len() - firsts.count_ones() as usize);
        let (below, outer) = stack.split_at_mut(stack.len() - OUTER_WORDS);
        let start = below.len() - inner.len();
        below[start..].copy_from_slice(inner);
        for (word, &usual) in outer.iter_mut().rev().zip(&**sample) {
            *word = usual;
        }
        let mut runs = 0;
        for index in set_bits(*differing) {
            runs += (firsts >> index & 1) as usize;
            outer[OUTER_WORDS - 1 - index] = sample[index].wrapping_add(differences[runs - 1]);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}

/// The indexes of the bits that are set, lowest first.
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(index)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_any_length_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let (mut sample, mut frozen) = (Sample::default(), FrozenFrames::default());
            for _ in 0..50 {
                let values = 1 << random.u32(..40);
                let live: Vec<_> = (0..random.usize(..200))
                    .map(|_| random.u64(..values))
                    .collect();
                frozen.freeze(&live, &mut sample);
                let mut stack = vec![u64::MAX; 256];
                frozen.thaw(&mut stack, &sample);
                assert!(stack.ends_with(&live));
            }
        }
    }

    #[test]
    fn a_thread_keeps_each_run_of_differences_from_the_first_thread_once() {
        let (mut sample, mut frozen) = (Sample::default(), FrozenFrames::default());
        frozen.freeze(&[1, 2, 3, 4], &mut sample);
        frozen.freeze(&[9, 6, 2, 8, 4], &mut sample);
        assert_eq!(*frozen.0, [5, 9, 0b11010, 0b10010]);
    }
}
