//! The store's own format flags.

use std::fmt::Debug;

macro_rules! flags {
    ($($flag:ident $name:literal guards $guards:ident;)*) => {
        /// The store's own flags.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Flag {
            $($flag,)*
        }

        impl Flag {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$flag),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$flag => $name,)*
                }
            }

            pub const fn guards(self) -> FlagGuards {
                match self {
                    $(Self::$flag => FlagGuards::$guards,)*
                }
            }
        }
    };
}

flags! {
    ElementIds "element-ids" guards Reading;
    Instances  "instances"   guards Reading;
    DensePages "dense-pages" guards Reading;
    LongHistory "long-history" guards Writing;
    WidePages  "wide-pages"  guards Reading;
    Channels   "channels"    guards Reading;
    BoxEdits   "box-edits"   guards Reading;
    Pyramid    "pyramid"     guards Writing;
    InlineParts "inline-parts" guards Reading;
    RecordFences "record-fences" guards Reading;
    Land       "land"        guards Reading;
    Files      "files"       guards Reading;
    SavePoints "save-points" guards Writing;
    Log        "log"         guards Reading;
    Replica    "replica"     guards Reading;
}

/// What a program that does not know a flag must stay away from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlagGuards {
    /// It may not open the store at all.
    Reading,
    /// It may open the store read-only.
    Writing,
}
