// Passing a record's texts to the library and back, without garbage.

using System;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>Texts in UTF-8, one after another in an array that each thread uses again and again.</summary>
    internal sealed class PackedTexts
    {
        [ThreadStatic] static PackedTexts own;
        public byte[] Buffer = new byte[256];
        int used;

        /// <summary>It is empty, and what the thread added before is gone.</summary>
        public static PackedTexts OfThisThread()
        {
            own = own ?? new PackedTexts();
            own.used = 0;
            return own;
        }

        /// <summary>The Data of the result is an offset in the Buffer. Null is empty.</summary>
        public Bytes Add(string text)
        {
            text = text ?? "";
            var added = Reserve(Utf8.GetByteCount(text));
            Utf8.GetBytes(text, 0, text.Length, Buffer, (int)added.Data);
            return added;
        }

        public Bytes Add(ArraySegment<byte> text)
        {
            var added = Reserve(text.Count);
            Array.Copy(text.Array, text.Offset, Buffer, (int)added.Data, text.Count);
            return added;
        }

        Bytes Reserve(int length)
        {
            // One byte stays free, so that even an empty text begins within the array.
            if (used + length >= Buffer.Length) Array.Resize(ref Buffer, 2 * (used + length));
            var reserved = new Bytes { Data = (IntPtr)used, Length = (UIntPtr)length };
            used += length;
            return reserved;
        }
    }

    /// <summary>A text from the library that becomes a string only when it is read.</summary>
    internal sealed class LazyText
    {
        byte[] buffer;
        ArraySegment<byte> bytes;
        string text;
        bool isString = true;

        public string Text
        {
            get
            {
                if (!isString) Text = Utf8.GetString(bytes.Array, 0, bytes.Count);
                return text;
            }
            set
            {
                text = value;
                isString = true;
            }
        }

        public void Take(Bytes lent)
        {
            bytes = lent.CopyTo(ref buffer);
            isString = false;
        }

        public Bytes AddTo(PackedTexts texts) => isString ? texts.Add(text) : texts.Add(bytes);
    }
}
