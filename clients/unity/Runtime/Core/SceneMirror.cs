using System;
using System.Collections.Generic;
using System.Linq;

namespace Tangere
{
    /// <summary>Flat lists, three to a vertex or a triangle, in a body's frame.</summary>
    public sealed class Surface
    {
        public float[] Vertices, Normals;
        /// <summary>In sRGB. Empty if the body has no colour.</summary>
        public byte[] Colours;
        public int[] Triangles;
    }

    /// <summary>A rigid body, or a piece of tissue.</summary>
    public sealed class Body
    {
        public string Name { get; internal set; }
        public Frame Pose { get; internal set; }
        /// <summary>Null until it has come. Bodies that look alike share one.</summary>
        public Surface Surface { get; internal set; }
        internal ulong Mesh, Seen;
    }

    /// <summary>A copy of a server's scene. Use it from one thread at a time.</summary>
    public sealed class SceneMirror : IDisposable
    {
        readonly Dictionary<string, Body> bodies = new Dictionary<string, Body>();
        IntPtr handle;
        ulong updates;

        /// <summary>A body has come, or has another surface. Raised within Update.</summary>
        public event Action<Body> Changed;
        /// <summary>A body has gone. Raised within Update.</summary>
        public event Action<Body> Removed;

        public IReadOnlyDictionary<string, Body> Bodies => bodies;
        /// <summary>Why the link is lost, or null. It is made again by itself.</summary>
        public string Lost { get; private set; }

        /// <summary>Waits up to 6 s for the first frame.</summary>
        public SceneMirror(Server server, Convention convention, double rateHz = 90)
        {
            using var remote = new Native.Server(server, convention);
            handle = Native.Checked(Native.tangere_scene_open(remote, rateHz));
        }

        /// <summary>Takes the newest frame. It never waits for the network.</summary>
        public unsafe void Update()
        {
            var (frame, changed) = (Native.tangere_scene_update(handle), new List<Body>());
            Lost = Native.Text(frame.Lost);
            updates++;
            for (var told = frame.Bodies; told < frame.Bodies + (int)frame.BodyCount; told++)
            {
                var (name, mesh) = (Native.Text((IntPtr)told->Name), told->Mesh);
                var isNew = !bodies.TryGetValue(name, out var body);
                if (isNew) bodies[name] = body = new Body { Name = name };
                (body.Pose, body.Seen) = (told->Pose, updates);
                if (!isNew && body.Mesh == mesh) continue;
                body.Surface = mesh == 0 ? null : SurfaceNumbered(mesh) ?? Copy(*told);
                body.Mesh = mesh;
                changed.Add(body);
            }
            // A handler may dispose of this, so none runs while the frame is being read.
            foreach (var body in bodies.Values.Where(it => it.Seen != updates).ToList())
            {
                bodies.Remove(body.Name);
                Removed?.Invoke(body);
            }
            changed.ForEach(body => Changed?.Invoke(body));
        }

        Surface SurfaceNumbered(ulong mesh) => bodies.Values.FirstOrDefault(it => it.Mesh == mesh)?.Surface;

        static unsafe Surface Copy(in Native.Body body)
        {
            var count = 3 * (int)body.VertexCount;
            return new Surface
            {
                Vertices = new ReadOnlySpan<float>(body.Vertices, count).ToArray(),
                Normals = new ReadOnlySpan<float>(body.Normals, count).ToArray(),
                Colours = new ReadOnlySpan<byte>(body.Colours, body.Colours == null ? 0 : count).ToArray(),
                Triangles = new ReadOnlySpan<int>(body.Triangles, 3 * (int)body.TriangleCount).ToArray(),
            };
        }

        public void Dispose() => Native.tangere_scene_close(System.Threading.Interlocked.Exchange(ref handle, IntPtr.Zero));
    }
}
