// The calls of tangere.h.

using System;
using System.Runtime.InteropServices;

namespace Tangere
{
    internal static unsafe class Native
    {
        const string Library = "tangere_c";

        internal struct Server : IDisposable
        {
            IntPtr address, token, serverCa;
            Convention convention;

            public Server(Tangere.Server server, Convention convention)
            {
                (address, token, serverCa) = (Copy(server.Address), Copy(server.Token), Copy(server.ServerCa));
                this.convention = convention;
            }

            public void Dispose() => Array.ForEach(new[] { address, token, serverCa }, Marshal.FreeCoTaskMem);
        }

        internal struct Attach
        {
            public IntPtr Tool, Label;
            public Model Model;
            public Poses Poses;
            public double RateHz, Mass, Damping, Resolution, MaxForce, MaxTorque, MaxStiffness, MotionScale;
        }

        internal struct Sample
        {
            public Frame Pose;
            public double Opening, RoundTripSeconds;
            public byte HasOpening, Clutch;
        }

#pragma warning disable CS0649 // The library writes these.
        internal struct Body
        {
            public byte* Name;
            public Frame Pose;
            public ulong Mesh;
            public UIntPtr VertexCount, TriangleCount;
            public float* Vertices, Normals;
            public byte* Colours;
            public int* Triangles;
        }

        internal struct SceneFrame
        {
            public double Seconds;
            public Body* Bodies;
            public UIntPtr BodyCount;
            public IntPtr Lost;
        }
#pragma warning restore CS0649

        internal static IntPtr Copy(string text) => Marshal.StringToCoTaskMemUTF8(text);

        internal static string Text(IntPtr text) => Marshal.PtrToStringUTF8(text);

        internal static IntPtr Checked(IntPtr handle) =>
            handle != IntPtr.Zero ? handle : throw new TangereException(Text(tangere_last_error()));

        [DllImport(Library)] static extern IntPtr tangere_last_error();
        [DllImport(Library)] internal static extern IntPtr tangere_connect(in Server server, in Attach attach);
        [DllImport(Library)] internal static extern void tangere_disconnect(IntPtr device);
        [DllImport(Library)] internal static extern Feedback tangere_update(IntPtr device, in Sample sample);
        [DllImport(Library)] internal static extern IntPtr tangere_reasons(IntPtr device);
        [DllImport(Library)] internal static extern IntPtr tangere_next_event(IntPtr device);
        [DllImport(Library)] internal static extern void tangere_grab(IntPtr device, [MarshalAs(UnmanagedType.LPUTF8Str)] string body);
        [DllImport(Library)] internal static extern void tangere_recentre(IntPtr device, Frame* place);
        [DllImport(Library)] internal static extern void tangere_set_paused(IntPtr device, [MarshalAs(UnmanagedType.U1)] bool paused);
        [DllImport(Library)] internal static extern void tangere_clear_fault(IntPtr device);
        [DllImport(Library)] internal static extern IntPtr tangere_scene_open(in Server server, double rateHz);
        [DllImport(Library)] internal static extern void tangere_scene_close(IntPtr scene);
        [DllImport(Library)] internal static extern SceneFrame tangere_scene_update(IntPtr scene);
    }
}
