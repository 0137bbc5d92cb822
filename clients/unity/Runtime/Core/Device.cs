using System;
using System.Runtime.InteropServices;

namespace Tangere
{
    /// <summary>A device's declaration. Figures are SI, and zero leaves one to the model.</summary>
    [Serializable]
    public class Attach
    {
        public string Tool, Label;
        public Model Model;
        public Poses Poses;
        public double RateHz, Mass, Damping, Resolution, MaxForce, MaxTorque, MaxStiffness, MotionScale;
    }

    /// <summary>An attached device. Use it from one thread at a time.</summary>
    public sealed class Device : IDisposable
    {
        IntPtr handle;

        /// <summary>Attaches, waiting up to 6 s. Only later losses of the link are retried.</summary>
        public Device(Server server, Attach attach, Convention convention)
        {
            using var remote = new Native.Server(server, convention);
            var declared = new Native.Attach
            {
                Tool = Native.Copy(attach.Tool), Label = Native.Copy(attach.Label),
                Model = attach.Model, Poses = attach.Poses, RateHz = attach.RateHz,
                Mass = attach.Mass, Damping = attach.Damping, Resolution = attach.Resolution,
                MaxForce = attach.MaxForce, MaxTorque = attach.MaxTorque,
                MaxStiffness = attach.MaxStiffness, MotionScale = attach.MotionScale,
            };
            var made = Native.tangere_connect(remote, declared);
            Marshal.FreeCoTaskMem(declared.Tool);
            Marshal.FreeCoTaskMem(declared.Label);
            handle = Native.Checked(made);
        }

        /// <summary>Sends a reading, and gives the newest feedback. It neither waits nor allocates.</summary>
        public Feedback Update(Frame pose, bool clutch = false, double? opening = null, double roundTripSeconds = 0) =>
            Native.tangere_update(handle, new Native.Sample
            {
                Pose = pose, Clutch = Convert.ToByte(clutch), RoundTripSeconds = roundTripSeconds,
                Opening = opening ?? 0, HasOpening = Convert.ToByte(opening.HasValue),
            });

        /// <summary>Why the last force was zero or limited, in words.</summary>
        public string Reasons => Native.Text(Native.tangere_reasons(handle));

        /// <summary>The oldest event not yet read, or null.</summary>
        public string NextEvent() => Native.Text(Native.tangere_next_event(handle));

        public void Grab(string body) => Native.tangere_grab(handle, body);

        public void Release() => Grab(null);

        /// <summary>Makes the present pose stand for this place, or with null undoes every clutch.</summary>
        public unsafe void Recentre(Frame? place)
        {
            var given = place ?? default;
            Native.tangere_recentre(handle, place.HasValue ? &given : null);
        }

        public void SetPaused(bool paused) => Native.tangere_set_paused(handle, paused);

        public void ClearFault() => Native.tangere_clear_fault(handle);

        /// <summary>Frees the tool, which may take half a second.</summary>
        public void Dispose() => Native.tangere_disconnect(System.Threading.Interlocked.Exchange(ref handle, IntPtr.Zero));
    }
}
