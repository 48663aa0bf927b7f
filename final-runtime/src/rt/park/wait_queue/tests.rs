use super::WaitQueue;

#[test]
fn it_behaves_as_a_plain_list_whoever_leaves() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut queue, mut list, mut issued) = (WaitQueue::new(), Vec::new(), Vec::new());
        for waiter in 0..200 {
            match random.choice(&issued).copied() {
                Some(ticket) if random.u64(..200) < seed => {
                    let index = list.iter().position(|(listed, _)| *listed == ticket);
                    assert_eq!(queue.contains(ticket), index.is_some());
                    assert_eq!(queue.take(ticket), index.map(|index| list.remove(index).1));
                }
                _ => {
                    let ticket = queue.join_as(waiter);
                    issued.push(ticket);
                    list.push((ticket, waiter));
                }
            }
            let waiters = queue.iter().map(|(ticket, &waiter)| (ticket, waiter));
            assert_eq!(Vec::from_iter(waiters), list);
            assert_eq!(
                (queue.len(), queue.is_empty()),
                (list.len(), list.is_empty())
            );
        }
    }
}
