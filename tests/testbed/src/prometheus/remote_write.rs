//! Prometheus' remote write, which lets a test choose when each sample was taken and when it arrives.
//!
//! The few fields that this needs are encoded here, to spare the tests a compiler for protobuf.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Result, ensure};

#[derive(Clone, Debug)]
pub enum Sample {
    Number(f64),
    /// A native histogram, with so many observations from 0.25 to 0.5, and from 0.5 to 1.
    Histogram {
        fast: i64,
        slow: i64,
    },
}

/// `labels` include `__name__`. Times are in milliseconds since 1970.
pub(super) fn send(
    address: &str,
    labels: &[(&str, &str)],
    samples: &[(i64, Sample)],
) -> Result<()> {
    let mut labels = labels.to_vec();
    labels.sort();
    let label = |(name, value): &(&str, &str)| {
        nested(
            1,
            &[nested(1, name.as_bytes()), nested(2, value.as_bytes())].concat(),
        )
    };
    let mut series: Vec<u8> = labels.iter().flat_map(label).collect();
    series.extend(samples.iter().flat_map(|(time, it)| sample(*time, it)));
    let body = snappy(&nested(1, &series));

    let mut stream = TcpStream::connect(address)?;
    let length = body.len();
    write!(
        stream,
        "POST /api/v1/write HTTP/1.0\r\nContent-Type: application/x-protobuf\r\n\
         Content-Encoding: snappy\r\nContent-Length: {length}\r\n\r\n"
    )?;
    stream.write_all(&body)?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    ensure!(reply.starts_with("HTTP/1.0 204"), "{reply}");
    Ok(())
}

/// The field numbers are those of `prompb/types.proto`.
fn sample(time: i64, sample: &Sample) -> Vec<u8> {
    let time = time.cast_unsigned();
    match *sample {
        Sample::Number(value) => nested(2, &[double(1, value), whole(2, time)].concat()),
        Sample::Histogram { fast, slow } => {
            let count = whole(1, (fast + slow).cast_unsigned());
            let sum = double(3, 0.4 * fast as f64 + 0.8 * slow as f64);
            let span = nested(11, &[signed(1, -1), whole(2, 2)].concat());
            let deltas = [signed(12, fast), signed(12, slow - fast)].concat();
            let zero_count = whole(6, 0);
            let fields = [count, sum, zero_count, span, deltas, whole(15, time)];
            nested(4, &fields.concat())
        }
    }
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = vec![];
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn whole(field: u64, number: u64) -> Vec<u8> {
    [varint(field << 3), varint(number)].concat()
}

fn signed(field: u64, number: i64) -> Vec<u8> {
    whole(field, ((number << 1) ^ (number >> 63)).cast_unsigned())
}

fn double(field: u64, number: f64) -> Vec<u8> {
    [varint(field << 3 | 1), number.to_le_bytes().to_vec()].concat()
}

fn nested(field: u64, bytes: &[u8]) -> Vec<u8> {
    let head = [varint(field << 3 | 2), varint(bytes.len() as u64)];
    [&head.concat(), bytes].concat()
}

/// Snappy's block format, with nothing compressed: the length, and then short literals.
fn snappy(bytes: &[u8]) -> Vec<u8> {
    let mut block = varint(bytes.len() as u64);
    for literal in bytes.chunks(60) {
        block.push((literal.len() as u8 - 1) << 2);
        block.extend(literal);
    }
    block
}
