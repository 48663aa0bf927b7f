use std::io::Write;
use std::net::TcpStream;

use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::{Error, Message, WebSocket};

use crate::harness::*;

const CHAT: &str = env!("CARGO_BIN_EXE_chat");

fn start() -> Service {
    Service::start(&mut program(CHAT))
}

fn join(service: &Service) -> WebSocket<TcpStream> {
    let url = format!("ws://{}/", service.address);
    tungstenite::client(url, service.connect()).unwrap().0
}

#[test]
fn everyone_hears_a_burst_in_order_and_then_a_goodbye() {
    let service = start();
    let mut members: Vec<_> = (0..20).map(|_| join(&service)).collect();
    // They arrive in one read, so all but the first wait in tungstenite's buffer.
    let burst = || (0..50).map(|number| Message::text(number.to_string()));
    burst().for_each(|text| members[0].write(text).unwrap());
    members[0].flush().unwrap();
    for member in &mut members {
        burst().for_each(|text| assert_eq!(member.read().unwrap(), text));
    }
    service.terminate();
    for mut member in members {
        let goodbye = member.read().unwrap();
        assert!(matches!(goodbye, Message::Close(Some(frame)) if frame.code == CloseCode::Away));
    }
    service.expect_clean_exit();
}

#[test]
fn a_member_half_way_through_a_message_still_hears_the_others() {
    let service = start();
    let (mut hesitant, mut other) = (join(&service), join(&service));
    // A text frame of two bytes, with a mask of zeros.
    let (start, rest) = b"\x81\x82\0\0\0\0hi".split_at(7);
    hesitant.get_mut().write_all(start).unwrap();
    for _ in 0..3 {
        other.send(Message::text("well?")).unwrap();
        assert_eq!(hesitant.read().unwrap(), Message::text("well?"));
    }
    hesitant.get_mut().write_all(rest).unwrap();
    assert_eq!(hesitant.read().unwrap(), Message::text("hi"));
    service.stop();
}

#[test]
fn pings_and_closes_are_answered() {
    let service = start();
    let mut member = join(&service);
    member.send(Message::Ping("there?".into())).unwrap();
    assert_eq!(member.read().unwrap(), Message::Pong("there?".into()));
    member.close(None).unwrap();
    assert_eq!(member.read().unwrap(), Message::Close(None));
    assert!(matches!(member.read(), Err(Error::ConnectionClosed)));
    service.stop();
}

#[test]
fn a_member_who_stops_reading_holds_up_nobody_and_is_put_out() {
    // 30 MB, which is more than the sockets and an inbox hold.
    const TEXTS: usize = 1000;
    let service = start();
    let (mut deaf, mut talker) = (join(&service), join(&service));
    let mut frame = b"\x81\xfe\x75\x30\0\0\0\0".to_vec();
    frame.resize(frame.len() + 30_000, b'x');
    for _ in 0..TEXTS {
        talker.get_mut().write_all(&frame).unwrap();
        assert_eq!(talker.read().unwrap().len(), 30_000);
    }
    let heard = std::iter::from_fn(|| deaf.read().ok()).count();
    assert!((1..TEXTS).contains(&heard), "{heard}");
    service.stop();
}

#[test]
fn the_crowd_measures_what_the_read_buffer_costs() {
    if lacks(&["kill", "ps"]) {
        return;
    }
    let report = stdout_of(program(CHAT).args(["--crowd", "200"]));
    assert_nothing_blocked(&report);
    let lines = report.lines();
    let sizes = lines.filter_map(|line| line.strip_prefix("  after hearing a text"));
    let sizes = sizes.map(|rest| rest.split_whitespace().next().unwrap().parse().unwrap());
    let sizes: Vec<f64> = sizes.collect();
    assert!(sizes[0] - sizes[1] > 64.0, "{report}");
}
