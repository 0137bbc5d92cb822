// Tests all of the Unity package that needs no Unity, against a server of the built-in scene.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Threading;
using Tangere;
using Vector = Tangere.Vector;

var server = new Server { Address = args[0] };
using var mirror = new SceneMirror(server, Convention.Unity);
var (shown, removed) = (new HashSet<string>(), new HashSet<string>());
mirror.Changed += body => { if (body.Surface != null) shown.Add(body.Name); };
mirror.Removed += body => removed.Add(body.Name);
Until("surfaces", () => shown.Count == 2);

// In Unity's left-handed axes, y is up, and a face's front is where its cross product points.
var peg = mirror.Bodies["peg"];
Vector3 At(float[] list, int vertex) => new Vector3(list.AsSpan(3 * vertex, 3));
foreach (var corners in peg.Surface.Triangles.Chunk(3))
{
    var points = Array.ConvertAll(corners, it => At(peg.Surface.Vertices, it));
    var front = Vector3.Normalize(Vector3.Cross(points[1] - points[0], points[2] - points[0]));
    Check("faces", Vector3.Dot(front, At(peg.Surface.Normals, corners[0])) > 0.8);
    Check("outsides", Vector3.Dot(front, points[0] - new Vector3(0, 0.02f, 0)) > 0);
}

var surface = peg.Surface;
using (var hand = new Device(server, new Attach { Tool = "peg", Model = Model.Tracker }, Convention.Unity))
{
    var aim = new Frame(new Vector(0.01, 0.03, 0.02), 0.1, 0.2, 0.3, Math.Sqrt(0.86));
    bool IsThere(Frame it) =>
        new[] { it.Position.X - 0.01, it.Position.Y - 0.03, it.Position.Z - 0.02, it.X - 0.1, it.Y - 0.2, it.Z - 0.3 }
            .All(error => Math.Abs(error) < 1e-4);
    Until("the peg at the hand", () => IsThere(hand.Update(aim).Proxy) && IsThere(peg.Pose));
    hand.Grab("n\u00f6ne");
    Until("a refusal", () => hand.Update(aim).Force.Length == 0 && hand.NextEvent()?.Contains("n\u00f6ne") == true);
    Until("the clutch", () => hand.Update(aim, clutch: true).State != State.Fault && hand.Reasons.Contains("clutch"));
}
Check("a surface that stays", ReferenceEquals(surface, peg.Surface) && mirror.Lost == null);

try
{
    new Device(server, new Attach { Tool = "pig" }, Convention.Unity).Dispose();
    Check("an error", false);
}
catch (TangereException error)
{
    Check("its cause", error.Message.Contains("unknown tool `pig`"));
}
mirror.Dispose();
mirror.Update();
Check("bodies that go", removed.SetEquals(shown));

void Until(string what, Func<bool> isDone)
{
    for (var tries = 0; !isDone(); tries++)
    {
        Check(what, tries < 20_000);
        mirror.Update();
        Thread.Sleep(5);
    }
}

static void Check(string what, bool holds)
{
    if (!holds) throw new InvalidOperationException($"failed: {what}");
}
