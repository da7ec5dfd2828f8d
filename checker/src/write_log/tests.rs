use super::*;

fn sample(size: usize) -> Vec<u8> {
    let sector = |words: &[u64], text: &[u8]| {
        let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes.extend(text);
        bytes.resize(size, 0);
        bytes
    };
    [
        sector(&[word(&MAGIC), 1, 4, size as u64], b""),
        sector(&[3, 2, Entry::FUA, 0], b""),
        vec![7; 2 * size],
        sector(&[0, 1 << 30, Entry::DISCARD, 0], b""),
        sector(&[u64::MAX, 0, Entry::FLUSH, 0], b""),
        sector(&[0, 0, Entry::MARK, 4], b"done"),
    ]
    .concat()
}

#[test]
fn entries_count_in_the_logs_own_sectors() {
    for size in [512, 4096] {
        let bytes = sample(size as usize);
        let mut log = WriteLog::open(&bytes[..]).unwrap();
        let mut data = Vec::new();
        let write = log.next_with(|sector| data.extend_from_slice(sector)).unwrap().unwrap();
        assert_eq!((write.offset, write.length, write.data_offset), (3 * size, 2 * size, 2 * size));
        assert_eq!(data, vec![7; 2 * size as usize]);
        let rest: Vec<Entry> = log.by_ref().map(Result::unwrap).collect();
        assert_eq!((rest[0].length, rest[0].data_length()), (size << 30, 0));
        assert!(rest[1].has(Entry::FLUSH));
        assert_eq!((rest[2].number, rest[2].mark.as_deref()), (4, Some(&b"done"[..])));
        assert!(!log.has_uncounted_entries());
    }
}

#[test]
fn a_log_cut_at_any_byte_says_so() {
    let bytes = sample(512);
    for length in SUPERBLOCK_BYTES..bytes.len() {
        let entries: Vec<_> = WriteLog::open(&bytes[..length]).unwrap().collect();
        let whole = [4, 5, 6].iter().filter(|&&end| end * 512 <= length).count();
        assert_eq!(entries.len(), whole + 1);
        assert_eq!(entries[whole].as_ref().unwrap_err().cause, "the file ends");
    }
}

#[test]
fn entries_past_the_count_are_noticed_but_not_read() {
    let mut bytes = sample(512);
    bytes[16] = 2;
    let mut log = WriteLog::open(&bytes[..]).unwrap();
    assert_eq!(log.by_ref().count(), 2);
    assert!(log.has_uncounted_entries());
}

#[test]
fn no_damaged_header_yields_an_entry_out_of_bounds() {
    let headers = [0, 1, 4, 5, 6].into_iter().flat_map(|sector| sector * 512..sector * 512 + 32);
    for at in headers {
        for byte in 0..=255 {
            let mut bytes = sample(512);
            bytes[at] = byte;
            for entry in WriteLog::open(&bytes[..]).into_iter().flatten().flatten() {
                assert!(entry.data_offset + entry.data_length() <= bytes.len() as u64);
                assert!(i64::try_from(entry.offset + entry.length).is_ok());
            }
        }
    }
}
