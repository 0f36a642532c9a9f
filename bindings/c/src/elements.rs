//! A record's lists.

use std::ffi::c_void;

use chunkvault::{Element, ElementId, Record};

use crate::record_handle::CvRecord;
use crate::status::{CvStatus, Failure, Outcome, guarded, required};
use crate::values::{CvBytes, CvText};

/// An element of a list.
#[repr(C)]
pub struct CvElement {
    /// The id's text. None until the record is saved.
    id: CvBytes,
    /// May be none.
    name: CvBytes,
    data: CvBytes,
}

impl CvElement {
    /// Without its id.
    fn get(&self) -> Outcome<Element> {
        let mut element = Element::new(self.data.get()?.unwrap_or_default());
        element.name = self.name.text()?.map(String::from);
        Ok(element)
    }
}

/// Is given each element of a list, and returns whether to go on.
pub type CvElementVisitor = Option<extern "C" fn(user: *mut c_void, element: &CvElement) -> bool>;

/// Visits the elements of a list, in order. The visitor may not change the record.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_elements(
    record: Option<&CvRecord>,
    list: CvText,
    visit: CvElementVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(record, visit);
        record.list(list.get("list")?).iter().all(|element| {
            let id = element.id().map(ElementId::to_string);
            visit(
                user,
                &CvElement {
                    id: CvBytes::lend(id.as_ref()),
                    name: CvBytes::lend(element.name.as_ref()),
                    data: CvBytes::lend(Some(&element.data)),
                },
            )
        });
        Ok(())
    })
}

fn id_in(record: &Record, list: &str, text: &str) -> Outcome<ElementId> {
    let found = record.list(list).iter().filter_map(Element::id).find(|id| id.to_string() == text);
    found.cloned().ok_or_else(|| {
        Failure(CvStatus::NotFound, format!("no element of list {list:?} has the id {text:?}"))
    })
}

/// Changes the name and data of the element with this id. Without an id, appends a new element.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_put_element(
    record: Option<&mut CvRecord>,
    list: CvText,
    element: Option<&CvElement>,
) -> CvStatus {
    guarded(|| {
        required!(record, element);
        let (list, new) = (list.get("list")?, element.get()?);
        match element.id.text()?.map(|text| id_in(record, list, text)).transpose()? {
            Some(id) => record
                .list_mut(list)
                .update(&id)
                .map(|old| (old.name, old.data) = (new.name, new.data))?,
            None => record.list_mut(list).push(new),
        }
        Ok(())
    })
}

/// Takes an element out of a list.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_remove_element(
    record: Option<&mut CvRecord>,
    list: CvText,
    id: CvText,
) -> CvStatus {
    guarded(|| {
        required!(record);
        let id = id_in(record, list.get("list")?, id.get("id")?)?;
        Ok(record.list_mut(list.get("list")?).remove(&id).map(drop)?)
    })
}

/// Appends an element whose id is its name. A later change of the name leaves the id.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_add_derived_element(
    record: Option<&mut CvRecord>,
    list: CvText,
    name: CvText,
    data: CvBytes,
) -> CvStatus {
    guarded(|| {
        required!(record);
        let element = Element::derived(name.get("name")?, data.get()?.unwrap_or_default());
        record.list_mut(list.get("list")?).push(element);
        Ok(())
    })
}

fn id_if_given(record: &Record, list: &str, after: CvText) -> Outcome<Option<ElementId>> {
    after.optional("after")?.map(|text| id_in(record, list, text)).transpose()
}

/// Inserts a new element after the one with the id `after`, or first if that is null. The element's
/// own id is not read.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_insert_element(
    record: Option<&mut CvRecord>,
    list: CvText,
    after: CvText,
    element: Option<&CvElement>,
) -> CvStatus {
    guarded(|| {
        required!(record, element);
        let (list, new) = (list.get("list")?, element.get()?);
        let after = id_if_given(record, list, after)?;
        Ok(record.list_mut(list).insert_after(after.as_ref(), new)?)
    })
}

/// Moves an element to just after the one with the id `after`, or to the front if that is null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_move_element(
    record: Option<&mut CvRecord>,
    list: CvText,
    id: CvText,
    after: CvText,
) -> CvStatus {
    guarded(|| {
        required!(record);
        let list = list.get("list")?;
        let (id, after) = (id_in(record, list, id.get("id")?)?, id_if_given(record, list, after)?);
        Ok(record.list_mut(list).move_after(&id, after.as_ref())?)
    })
}

/// Is given each name, and returns whether to go on.
pub type CvNameVisitor = Option<extern "C" fn(user: *mut c_void, name: &CvBytes) -> bool>;

/// Visits the names of a record's lists. The visitor may not change the record.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_lists(
    record: Option<&CvRecord>,
    visit: CvNameVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(record, visit);
        record.lists.keys().all(|name| visit(user, &CvBytes::lend(Some(name))));
        Ok(())
    })
}
