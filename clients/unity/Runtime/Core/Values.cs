// The plain values of tangere.h, with the same layouts.

using System;

namespace Tangere
{
    public enum Convention { Ros, Unity, Unreal, OpenXR, OpenHaptics, ForceDimension }

    public enum Model { Unknown, Tracker, Touch, Premium, Omega, Sigma7, Falcon, Inverse3 }

    public enum Poses { Absolute, Relative, Incremental }

    public enum State { Disabled, Engaging, Enabled, Paused, Fault }

    public struct Vector
    {
        public double X, Y, Z;

        public Vector(double x, double y, double z) => (X, Y, Z) = (x, y, z);

        public double Length => Math.Sqrt(X * X + Y * Y + Z * Z);
    }

    /// <summary>Where a frame stands. Its orientation is a quaternion.</summary>
    public struct Frame
    {
        public Vector Position;
        public double X, Y, Z, W;

        public Frame(Vector position, double x = 0, double y = 0, double z = 0, double w = 1) =>
            (Position, X, Y, Z, W) = (position, x, y, z, w);
    }

    /// <summary>What to exert now. It is safe to use in every state.</summary>
    public struct Feedback
    {
        public Vector Force, Torque;
        public double GraspForce;
        public Frame Proxy;
        public State State;
        public uint Contacts;
    }

    /// <summary>A server. A credential that is left out comes from the environment.</summary>
    [Serializable]
    public class Server
    {
        public string Address = "127.0.0.1:50051";
        // Not serialised, so that it is never saved with a scene or shipped in a build.
        [NonSerialized] public string Token;
        public string ServerCa;
    }

    /// <summary>A failure, whose message gives the cause and the remedy.</summary>
    public class TangereException : Exception
    {
        public TangereException(string message) : base(message) { }
    }
}
