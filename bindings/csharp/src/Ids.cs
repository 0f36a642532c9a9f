using System;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>Runtime ids and part ids. None of this needs a store.</summary>
    public static class Ids
    {
        /// <summary>The id of a chunk in the scope or hosted grid with this key. "" is the public scope.</summary>
        public static ulong OfChunk(string key, Coord at)
        {
            ulong id;
            Check(Native.cv_id_of_chunk(Text(key), at, out id));
            return id;
        }

        /// <summary>The id of a named part of a scope, such as "interior".</summary>
        public static ulong OfPart(string scopeKey, string part)
        {
            ulong id;
            Check(Native.cv_id_of_part(Text(scopeKey), Text(part), out id));
            return id;
        }

        /// <summary>Reads an id as a public chunk's.</summary>
        public static Coord Unpack(ulong id) => Native.cv_id_unpack(id);

        public static bool TryParsePartId(string text, out Coord at) => Native.cv_parse_part_id(Parsable(text), out at) == Status.Ok;

        public static bool TryParseContainerId(string text, out ulong id) => Native.cv_parse_container_id(Parsable(text), out id) == Status.Ok;

        public static bool TryParseHostedPartId(string text, out string gridKey, out Coord at)
        {
            var bytes = Parsable(text);
            UIntPtr length;
            var parsed = Native.cv_parse_hosted_part_id(bytes, out length, out at) == Status.Ok;
            gridKey = parsed ? Utf8.GetString(bytes, 0, (int)length) : null;
            return parsed;
        }

        /// <summary>c/x/y/z, with the key of a hosted grid in front if there is one.</summary>
        public static string PartId(Coord at, string gridKey = null)
        {
            BufferHandle text;
            Check(Native.cv_format_part_id(Text(gridKey), at, out text));
            return TakeText(text);
        }

        public static string ContainerId(ulong id)
        {
            BufferHandle text;
            Check(Native.cv_format_container_id(id, out text));
            return TakeText(text);
        }

        /// <summary>Searches within a radius of a hint for the chunk that has an id.</summary>
        public static Coord? FindNear(string key, ulong id, Coord hint, uint radius, bool planar = false)
        {
            byte isFound;
            Coord at;
            Check(Native.cv_id_find_near(Text(key), id, hint, radius, Flag(planar), out isFound, out at));
            return isFound != 0 ? at : (Coord?)null;
        }

        /// <summary>Null, which no parser takes, for text that cannot be passed to one.</summary>
        static byte[] Parsable(string text)
        {
            try { return text == null || text.IndexOf('\0') >= 0 ? null : Text(text); }
            catch (System.Text.EncoderFallbackException) { return null; }
        }
    }
}
