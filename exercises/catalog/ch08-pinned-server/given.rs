//! The services that the shop depends on, and cannot change.

/// The bank and the ledger.
pub trait Suppliers: Send + Sync {
    /// Asks the bank to take payment, and says whether it did. This uses chapter 4's
    /// sockets, and may take seconds.
    fn charge(&self, item: usize) -> bool;

    /// Writes a sale in the ledger. This uses `std::fs`, and waits for the disk.
    fn record_sale(&self, item: usize);
}
