//! The palettes that other formats have for each section, block or file.

/// Turns values into indices that count up as they first appear, and returns the palette.
pub(super) fn index_in_first_order(values: &mut [u16]) -> Vec<u16> {
    const UNSEEN: u32 = u32::MAX;
    let highest = values.iter().fold(0, |highest, &value| highest.max(value));
    let (mut index_of, mut palette) = (vec![UNSEEN; usize::from(highest) + 1], Vec::new());
    let mut look_up = |value: u16| {
        let index = &mut index_of[usize::from(value)];
        if *index == UNSEEN {
            *index = palette.len() as u32;
            palette.push(value);
        }
        *index as u16
    };
    let (rows, rest) = values.as_chunks_mut::<16>();
    for row in rows {
        match *row == [row[0]; 16] {
            true => *row = [look_up(row[0]); 16],
            false => row.iter_mut().for_each(|value| *value = look_up(*value)),
        }
    }
    rest.iter_mut().for_each(|value| *value = look_up(*value));
    palette
}
